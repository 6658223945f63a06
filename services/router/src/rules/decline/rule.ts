import type { Claim } from "@agent-reach/store";
import { holderOf } from "../../task/record.ts";
import { tidy } from "../../task/selector.ts";
import type { Rule } from "../rule.ts";

export const declineTimer = "decline";

/** An instance that declines a task drops out of its selector, until a while after the last one has. */
export const decline: Rule = {
  settleAttempt(change, verdict) {
    if (verdict.ending.outcome !== "declined" || !verdict.again) return verdict;
    const { record, claim, world } = change;
    const declinedBy = [...(record.selector?.declinedBy ?? []), holderOf(claim as Claim).instance].sort();
    record.selector = { ...record.selector, declinedBy };
    change.setTimer(declineTimer, world.now + world.limits.declineMs);
    return verdict;
  },

  settleTask(change) {
    if (change.record.attempts.some(({ outcome }) => outcome === "declined")) change.clearTimer(declineTimer);
  },

  timers: {
    [declineTimer]: () => ({
      type: "amended",
      amend({ record }) {
        record.selector = tidy({ ...record.selector, declinedBy: undefined });
        return true;
      },
    }),
  },
};
