import { maxDependencies } from "@agent-reach/protocol";
import { keys } from "../../keys.ts";
import type { Change } from "../../task/change.ts";
import { maxNamedTasks } from "../../task/record.ts";
import type { Rule } from "../rule.ts";
import { fold } from "./folding.ts";

/** Its subject is a parked task that does not yet follow those that it waits for. */
export const parkTimer = "park";
export const parked = "parked";

/** What is stored under `keys.parkedOn`. */
export interface Overflow {
  v: number;
  ids: readonly string[];
}

export const overflowFormat = 1;

/** A handler that was stopped while it waited runs again once any of the tasks that it waited for has ended. */
export const parking: Rule = {
  settleAttempt(change, verdict) {
    const { ending, again } = verdict;
    if (ending.outcome !== "parked" || !again) return verdict;
    const { record } = change;
    record.attempts = fold(record.attempts);
    if (ending.awaited.length === 0) return verdict;
    record.parkedOn = ending.awaited.slice(0, maxDependencies);
    if (ending.awaited.length > maxDependencies) {
      record.parkedOnMore = true;
      const overflow: Overflow = { v: overflowFormat, ids: ending.awaited.slice(maxDependencies) };
      change.writes.push({ op: "put", key: keys.parkedOn(record.id), version: 1, value: JSON.stringify(overflow) });
    }
    change.setTimer(parkTimer, change.world.now);
    return verdict;
  },

  gate({ record: { parkedOn } }) {
    if (!parkedOn) return undefined;
    const message = "its handler was parked, and runs again when a task that it waited for has ended";
    return { reason: "children", message, taskIds: parkedOn.slice(0, maxNamedTasks) };
  },

  settleTask: unpark,

  aftermaths: {
    [parked]: {
      event: ({ id }) => ({
        type: "amended",
        amend(change) {
          // With more than it names, this may be a task of an earlier parking. To wake it early is never wrong.
          if (!change.record.parkedOnMore && !change.record.parkedOn?.includes(id)) return false;
          unpark(change);
          return true;
        },
      }),
    },
  },
};

export function unpark({ record, writes }: Change): void {
  if (record.parkedOnMore) writes.push({ op: "delete", keys: [keys.parkedOn(record.id)] });
  record.parkedOn = undefined;
  record.parkedOnMore = undefined;
}
