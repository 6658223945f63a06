import type { Workflow } from "@agent-reach/config/workflows";
import { ReachError } from "@agent-reach/protocol";
import type { Task } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { keys } from "./keys.ts";

/** Of a run's definition, its journal and the keys of its children. */
const format = 1;

export interface Definition {
  workflow: Workflow;
  /** What expressions see as `run`. A retry keeps it, so that the inputs that are made from it stay the same. */
  run: { id: string; caller: string; labels: Readonly<Record<string, string>> };
}

/** The definition that the run began with, however long ago that was. */
export async function pinDefinition(current: () => Promise<Workflow>, task: Task): Promise<Definition> {
  const recorded: unknown = await task.step(keys.definition, async () => ({
    format,
    workflow: await current(),
    run: { id: task.id, caller: task.caller, labels: task.labels },
  }));
  const stored = JSON.parse((recorded as JsonText).text) as Definition & { format: number };
  if (stored.format <= format) return stored;
  // During an upgrade, another attempt may find a newer orchestrator.
  const message = `run ${task.id} is stored in format ${stored.format}, and this orchestrator reads up to ${format}`;
  throw new ReachError("UNAVAILABLE", `${message}; upgrade it`);
}
