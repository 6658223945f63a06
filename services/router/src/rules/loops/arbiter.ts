import { type FailureData, quote } from "@agent-reach/protocol";
import { keys } from "../../keys.ts";
import { derivedId } from "../../task/digest.ts";
import type { Conclusion } from "../../task/event.ts";
import type { Rule } from "../rule.ts";
import type { Runaway } from "./runaways.ts";

/** Names a runaway's wait for its arbiter, its relation to that task, and the timer whose chore submits it. */
export const arbitration = "arbiter";

export function arbiterIdOf(id: string): string {
  return derivedId(arbitration, id);
}

/** How a runaway ends whose arbiter could not settle it. */
export function unsettledBy({ error, arbiter }: Runaway, cause: FailureData): Conclusion {
  const message = `${error.message} (its arbiter ${quote(arbiter ?? "")} gave no output: ${cause.reason})`;
  return { state: "failed", error: { ...error, message, cause } };
}

/** A runaway that has an arbiter never runs. It is given a child on that capability, and takes its output. */
export const arbiter: Rule = {
  gate(change) {
    const { id, runaway } = change.record;
    if (!runaway?.arbiter) return undefined;
    const arbiterId = arbiterIdOf(id);
    // Before that task exists, since it may end in the commit that stores it.
    change.follow(arbiterId, arbitration);
    change.setTimer(arbitration, change.world.now);
    const message = `it waits for the arbiter ${quote(runaway.arbiter)}, since ${runaway.error.message}`;
    return { reason: arbitration, message, taskIds: [arbiterId] };
  },

  settleTask(change) {
    const { id, runaway } = change.record;
    if (!runaway?.arbiter) return;
    change.clearTimer(arbitration);
    change.writes.push({ op: "remove", index: keys.followers(arbiterIdOf(id)), members: [`${arbitration}:${id}`] });
  },

  aftermaths: {
    [arbitration]: {
      needsOutput: true,
      event: ({ error }, output) => ({
        type: "amended",
        amend: ({ record }) =>
          error ? unsettledBy(record.runaway as Runaway, error) : { state: "succeeded", output: output as string },
      }),
    },
  },
};
