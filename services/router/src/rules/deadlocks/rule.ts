import type { Change } from "../../task/change.ts";
import type { Rule } from "../rule.ts";

/** Its subject is a task that has begun a wait which may close a cycle. */
export const deadlockTimer = "deadlock";

/**
 * Has each wait that could close a cycle looked into. The look follows the commit, so of two waits that close one
 * together, on any replicas, the later sees both.
 */
export const deadlocks: Rule = {
  settleWait: suspectDeadlock,

  gate(change) {
    const { unmet, orderingKey, hasTurn, parkedOn, cache } = change.record;
    // Nothing waits for a task that is only now being stored. One that is parked is suspected by the chore that parks it.
    if (change.isNew || parkedOn) return undefined;
    // Its dependencies and its key are links from its birth, but those behind it lead to it only once it has the turn.
    const closes = unmet
      ? hasTurn
      : (orderingKey === undefined || hasTurn) && ((cache && !cache.leads) || change.policy?.concurrency !== undefined);
    if (closes) suspectDeadlock(change);
    return undefined;
  },
};

export function suspectDeadlock(change: Change): void {
  change.setTimer(deadlockTimer, change.world.now);
}
