import { hasReason, quote } from "@agent-reach/protocol";
import type { Lookup } from "../../history/lookup.ts";
import { keys } from "../../keys.ts";
import type { Reader } from "../../ledger/reader.ts";
import type { Task, TaskRecord } from "../../task/record.ts";
import { strandOf } from "../../telemetry/tracing.ts";
import { isRunawayError, parseRunaway } from "./runaways.ts";

export interface Loop {
  /** Those that can still be read, oldest first, down to the one that was stopped. */
  tasks: Task[];
  stoppedId: string;
  message: string;
  nextStep: string;
}

const maxShown = 32;

/** The chain in which a guard stopped this final task, or one that it led to. */
export async function findLoop(
  parts: { reader: Reader; lookup: Lookup },
  task: Task,
  visible: (task: Task) => boolean,
): Promise<Loop | undefined> {
  const { id } = task.record;
  // These only add to an answer that is there without them.
  const find = (other: string): Promise<Task | undefined> =>
    parts.lookup.find(other).then(
      (found) => (visible(found.task) ? found.task : undefined),
      (error) => (hasReason(error, "NOT_FOUND") || hasReason(error, "UNAVAILABLE") ? undefined : Promise.reject(error)),
    );
  const stoppedId = stoppedBelow(task.record) ?? (await lastStopped(parts.reader, strandOf(task.record)));
  const stopped = stoppedId === id ? task : stoppedId && (await find(stoppedId));
  if (!stopped) return undefined;
  const { capability, error, chain = [] } = stopped.record;
  if (!isRunawayError(error) || (stopped !== task && !chain.some((link) => link.id === id))) return undefined;
  const above = chain.filter((link) => link.capability !== undefined).slice(-maxShown);
  return {
    tasks: [...(await Promise.all(above.map((link) => find(link.id)))), stopped].filter((one) => one !== undefined),
    stoppedId: stopped.record.id,
    message: `it led to task ${stoppedId}, which was stopped: ${error.reason}: ${error.message}`,
    nextStep:
      `see their inputs with "reach task ID", and mend the handler that hands the work on; or have "loops" in ` +
      `the policy of ${quote(capability)} send such a task to a person or an arbiter`,
  };
}

function stoppedBelow(record: TaskRecord): string | undefined {
  for (let { error } = record; error; error = error.cause) if (isRunawayError(error)) return error.taskId;
  return undefined;
}

async function lastStopped(reader: Reader, strand: string): Promise<string | undefined> {
  const stored = await reader.record(keys.runaway(strand));
  return stored && parseRunaway(strand, stored.value);
}
