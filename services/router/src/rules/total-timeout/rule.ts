import { failure } from "../../task/failures.ts";
import type { Rule } from "../rule.ts";

export const deadlineTimer = "deadline";

/** Bounds the whole task. A child has what is left of its parent's time, which the parent's own ending enforces. */
export const totalTimeout: Rule = {
  admit(change, { parent }) {
    const { record } = change;
    const inherited = parent?.task?.record.deadline ?? Number.POSITIVE_INFINITY;
    const own = record.createdAt + (record.totalTimeoutMs ?? Number.POSITIVE_INFINITY);
    if (own < inherited) change.setTimer(deadlineTimer, own);
    if (Number.isFinite(Math.min(own, inherited))) record.deadline = Math.min(own, inherited);
  },

  settleTask(change) {
    if (change.record.totalTimeoutMs !== undefined) change.clearTimer(deadlineTimer);
  },

  timers: {
    [deadlineTimer]: ({ totalTimeoutMs }) => ({
      type: "terminated",
      state: "timed_out",
      error: failure("TIMED_OUT", `the task did not end within its totalTimeoutMs of ${totalTimeoutMs}`, true),
    }),
  },
};
