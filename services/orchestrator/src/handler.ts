import type { Workflow } from "@agent-reach/config/workflows";
import { messageOf, orchestratorAgent, quote, ReachError } from "@agent-reach/protocol";
import { PermanentError, type Task } from "@agent-reach/sdk";
import { type JsonText, type UnopenedCheck, unopenedCheck, type VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { Definitions } from "./definitions.ts";
import { runWorkflow } from "./run/run.ts";

const inputChecks = new WeakMap<Workflow, UnopenedCheck>();

/** Runs the tasks of one workflow's name. Only a new run looks at what the name stands for now. */
export function handlerOf(
  name: string,
  definitions: Definitions,
  mesh: VerbatimMesh,
): (input: JsonText, task: Task) => Promise<JsonText> {
  async function current(input: JsonText, task: Task): Promise<Workflow> {
    const workflow = (await definitions.latest()).get(name);
    if (workflow) {
      checkInput(workflow, input);
      return workflow;
    }
    const offerings = await mesh.capabilities(name);
    if (offerings.some(({ agent, liveInstances }) => agent !== orchestratorAgent && liveInstances > 0)) {
      task.decline("the workflow was removed, and an agent has taken its place");
    }
    throw new ReachError(
      "NOT_FOUND",
      `the workflow ${quote(name)} was removed before this run could start; apply it again, and retry the task`,
    );
  }
  return (input, task) => runWorkflow(() => current(input, task), input, task, mesh);
}

/** The router may have asked an earlier version, and does not open an input that travels by reference. */
function checkInput(workflow: Workflow, input: JsonText): void {
  if (workflow.inputSchema === undefined) return;
  const check = inputChecks.get(workflow) ?? unopenedCheck(workflow.name, "input", workflow.inputSchema);
  inputChecks.set(workflow, check);
  try {
    check(input);
  } catch (error) {
    // Another attempt would only bring the same input.
    throw new PermanentError(messageOf(error), { code: "INVALID_INPUT", cause: error });
  }
}
