// What importing entries and importing a board's changes share.

import { checkId, checkName, type FailureData, maxWrittenEntries, ReachError, toFailure } from "@agent-reach/protocol";
import type { ImportOutcome } from "@agent-reach/protocol/transfer";
import { failedWith } from "../sql-state.ts";

type Answer = { outcomes: ImportOutcome[] } | { refusal: { index: number; error: FailureData } };

class Refusal extends Error {
  readonly index: number;

  constructor(index: number, cause: ReachError) {
    super(cause.message, { cause });
    this.index = index;
  }
}

/** Rolls a round's transaction back: what it judged by has changed, so it must judge again. */
export class Overtaken extends Error {}

/** The last moment that a `Date` can hold. */
const maxTimeMs = 8_640_000_000_000_000n;

/** As `map`, but a `ReachError` refuses the call and names the item. */
export function judgeEach<Item, Verdict>(
  items: readonly Item[],
  judge: (item: Item, index: number) => Verdict,
): Verdict[] {
  return items.map((item, index) => {
    try {
      return judge(item, index);
    } catch (error) {
      throw error instanceof ReachError ? new Refusal(index, error) : error;
    }
  });
}

/** Makes rounds until one is not overtaken. */
export async function importInRounds(count: number, round: () => Promise<ImportOutcome[]>): Promise<Answer> {
  if (count > maxWrittenEntries) {
    const message = `${count} items were sent at once, and the limit is ${maxWrittenEntries}; send them in parts`;
    throw new ReachError("TOO_LARGE", message);
  }
  for (;;) {
    try {
      return { outcomes: await round() };
    } catch (error) {
      if (error instanceof Refusal) return { refusal: { index: error.index, error: toFailure(error.cause) } };
      if (!(error instanceof Overtaken) && !failedWith(error, "deadlock")) throw error;
    }
  }
}

export function checkTime(what: string, atMs: bigint): number {
  if (atMs > 0n && atMs <= maxTimeMs) return Number(atMs);
  throw new ReachError("INVALID_ARGUMENT", `${what} is ${atMs}; give milliseconds since 1970, from 1 to ${maxTimeMs}`);
}

/** The columns that the mesh fills in for a write of its own. */
export function checkOrigin(given: { author: string; taskId: string; traceId: string }): {
  author: string;
  task_id: string;
  trace_id: string;
} {
  checkName("the author", given.author);
  if (given.taskId !== "") checkId("the task", given.taskId);
  if (given.traceId !== "") checkId("the trace", given.traceId);
  return { author: given.author, task_id: given.taskId, trace_id: given.traceId };
}
