import { keys } from "../../keys.ts";
import type { Rule } from "../rule.ts";

/** Names both the hold and the timer of a final task whose `onComplete` is yet to be submitted. */
export const uncalled = "on-complete";

export const onComplete: Rule = {
  settleTask(change) {
    if (!change.record.onComplete) return;
    change.hold(uncalled);
    change.listIn(keys.uncalled);
    change.setTimer(uncalled, change.world.now);
  },
};
