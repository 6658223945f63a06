import type { Change } from "../../task/change.ts";
import type { Rule } from "../rule.ts";

/** Its subject is a task that has begun a wait which may close a cycle. */
export const deadlockTimer = "deadlock";
/** Its subject is a capability with a concurrency limit, so the tasks that join its queues together share one look. */
export const placesTimer = "places";

export const deadlocks: Rule = {
  settleWait: suspectDeadlock,

  gate(change) {
    if (!change.isNew && change.policy?.concurrency !== undefined) {
      change.setTimer(placesTimer, change.world.now, change.record.capability);
    }
    return undefined;
  },
};

/**
 * For any rule that makes a task wait for another. The look follows the commit, so of two waits that close a cycle
 * together, on any replicas, the later sees both. Nothing waits for a task that is only now being stored.
 */
export function suspectDeadlock(change: Change): void {
  if (!change.isNew) change.setTimer(deadlockTimer, change.world.now);
}
