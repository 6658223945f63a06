import { builtIn, maxDurationMs } from "@agent-reach/protocol";
import type { Caller } from "../caller/caller.ts";
import { quietly } from "../caller/pending.ts";
import type { CurrentTask } from "../connection/current-task.ts";
import { abortSignal, checkOptions, milliseconds, name } from "../values/options.ts";

export interface SleepOptions {
  /** Names it within its task. By default a sleep is known by its length, and by how many as long came before it. */
  key?: string | undefined;
  /** Aborting it ends the sleep with `CANCELED`. */
  signal?: AbortSignal | undefined;
}

const duration = milliseconds(0, maxDurationMs);

/** A child that the router ends by its clock, so a handler that runs again waits only for what is left. */
export function sleep(
  caller: Pick<Caller, "call">,
  task: CurrentTask,
  ms: number,
  options: SleepOptions = {},
): Promise<void> {
  const wait = async (): Promise<void> => {
    duration("the time of task.sleep", ms);
    checkOptions("task.sleep", options, { key: name, signal: abortSignal });
    await caller.call(builtIn.sleep, { ms }, { ...options, delayMs: ms, context: null }, task);
  };
  return quietly(wait());
}
