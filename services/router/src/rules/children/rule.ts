import { currentAttempt } from "../../task/attempt.ts";
import type { Change } from "../../task/change.ts";
import { failure } from "../../task/failures.ts";
import { type Heritage, heritageBeside, heritageOf, inherit } from "../../task/heritage.ts";
import type { TaskRecord } from "../../task/record.ts";
import type { Rule } from "../rule.ts";

/** A child stays out of history while its parent lives, so that a retried parent finds it by its id. */
export const parentHold = "parent";
export const child = "child";

/** A child joins its parent's tree, on the parent's record and never the sender's word, and ends with its parent. */
export const children: Rule = {
  admit(change, { parent, arbitrates, principal }) {
    if (arbitrates) adopt(change, arbitrates, heritageBeside(arbitrates));
    if (!parent) return;
    const { record: above, stamp } = currentAttempt(parent, parent.task, principal);
    change.guards.push({ on: "claim", id: above.id, stamp });
    adopt(change, above, heritageOf(above));
  },

  aftermaths: {
    [child]: {
      event({ id, state, deadline = Number.POSITIVE_INFINITY, endedAt = 0 }) {
        const late = state === "timed_out" && endedAt >= deadline;
        return {
          type: "terminated",
          state: late ? "timed_out" : "canceled",
          error: late
            ? failure("TIMED_OUT", `the total timeout of its parent ${id} ran out`, true)
            : failure("CANCELED", `its parent ${id} ended (${state}); only a detached task outlives its parent`, false),
          lifts: parentHold,
        };
      },
    },
  },
};

function adopt(change: Change, above: TaskRecord, heritage: Heritage): void {
  const { record } = change;
  record.parentId = above.id;
  record.rootId = above.rootId ?? above.id;
  if (above.parentId && above.parentId !== above.rootId) {
    record.betweenIds = [...(above.betweenIds ?? []), above.parentId];
  }
  inherit(record, heritage);
  change.follow(above.id, child);
  change.hold(parentHold);
}
