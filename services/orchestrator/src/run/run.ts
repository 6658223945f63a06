// A run is plain async code that is replayed from the top after a crash or a long wait. All that it decides follows
// from its definition, its input, its children's outcomes and its journal, never from the order in which they arrive.
import { holds, render, renderText, type Scope } from "@agent-reach/config/expressions";
import type { Workflow } from "@agent-reach/config/workflows";
import type { Task } from "@agent-reach/sdk";
import type { JsonText, VerbatimMesh } from "@agent-reach/sdk/verbatim";
import { compensate, noteWhatWasUndone } from "./compensation.ts";
import { pinDefinition } from "./definition.ts";
import { failureFrom, halt, refusal, runError } from "./failures.ts";
import type { EndedSteps, Failed, Run } from "./frame.ts";
import { type Halt, Journal } from "./journal.ts";
import { keys } from "./keys.ts";
import { Region } from "./region.ts";
import { fromPayload, toPayload, viewsOf } from "./scope.ts";
import { runSteps } from "./steps.ts";
import { Turns } from "./turns.ts";

/** The handler of a workflow. `current` is asked only by a run that has not yet begun. */
export async function runWorkflow(
  current: () => Promise<Workflow>,
  input: JsonText,
  task: Task,
  mesh: VerbatimMesh,
  contextId: string | null = task.context?.id ?? null,
): Promise<JsonText> {
  const [{ workflow, run: facts }, journal] = await Promise.all([pinDefinition(current, task), Journal.read(task)]);
  const run = { task, mesh, journal, turns: new Turns(task, mesh), contextId };
  await noteWhatWasUndone(run);
  const region = new Region(journal);
  const scope = { input: fromPayload(input), run: facts };
  const ended = await runSteps({ run, region, key: "", scope, outer: new Map(), after: [] }, workflow.steps);
  if (ended && !region.halted) {
    const ending = conclude(run, workflow, ended, scope);
    if (!("error" in ending)) return ending;
    await halt({ run, region, key: keys.output, scope }, keys.output, ending);
  }
  await compensate(run, region.moments);
  throw runError(workflow.name, region.halt as Halt, run);
}

function conclude(run: Run, workflow: Workflow, ended: EndedSteps, given: Scope): JsonText | Failed {
  try {
    const steps = viewsOf(ended);
    const output = workflow.output === undefined ? null : render(workflow.output, { ...given, steps });
    const scope = { ...given, steps, output };
    const broken = workflow.checks.find(({ that }) => !holds(that, scope));
    if (!broken) {
      const payload = toPayload("the output", output);
      run.mesh.checkOutput(payload);
      return payload;
    }
    const why = broken.message === undefined ? "" : `: ${renderText(broken.message, scope)}`;
    return refusal("CHECK_FAILED", `the check \`${broken.that}\` does not hold${why}`);
  } catch (error) {
    return failureFrom(run, error);
  }
}
