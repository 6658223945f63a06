import type { Workflow } from "@agent-reach/config/workflows";
import { residents } from "@agent-reach/protocol";
import { checkInput, type Home, refuseRemoved } from "@agent-reach/resident";
import type { Task } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { runWorkflow } from "./run/run.ts";

/** Runs the tasks of one workflow's name. Only a new run looks at what the name stands for now. */
export function handlerOf(name: string, { mesh, latest }: Home): (input: JsonText, task: Task) => Promise<JsonText> {
  async function current(input: JsonText, task: Task): Promise<Workflow> {
    const workflow = (await latest()).workflows.get(name);
    if (!workflow) return refuseRemoved(residents.orchestrator, name, task, mesh);
    checkInput(workflow, input);
    return workflow;
  }
  return (input, task) => runWorkflow(() => current(input, task), input, task, mesh);
}
