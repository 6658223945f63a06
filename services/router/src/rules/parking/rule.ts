import { maxNamedTasks } from "../../task/record.ts";
import type { Rule } from "../rule.ts";

/** Its subject is a parked task that does not yet follow those that it waits for. */
export const parkTimer = "park";
export const parked = "parked";

/** A handler that was stopped while it waited runs again once any of the tasks that it waited for has ended. */
export const parking: Rule = {
  settleAttempt(change, verdict) {
    const { ending, again } = verdict;
    if (ending.outcome === "parked" && again && ending.awaited.length > 0) {
      change.record.parkedOn = ending.awaited;
      change.setTimer(parkTimer, change.world.now);
    }
    return verdict;
  },

  gate({ record: { parkedOn } }) {
    if (!parkedOn) return undefined;
    const message = "its handler was parked, and runs again when a task that it waited for has ended";
    return { reason: "children", message, taskIds: parkedOn.slice(0, maxNamedTasks) };
  },

  aftermaths: {
    [parked]: {
      event: ({ id }) => ({
        type: "amended",
        amend({ record }) {
          if (!record.parkedOn?.includes(id)) return false;
          record.parkedOn = undefined;
          return true;
        },
      }),
    },
  },
};
