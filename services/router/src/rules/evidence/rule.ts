import type { Rule } from "../rule.ts";

/** Each attempt's ending is evidence, which is gathered once it is committed. */
export const evidence: Rule = {
  settleAttempt({ effects, record }, verdict) {
    // Its record may name another capability by then, that of a fallback.
    effects.push({ type: "attempted", capability: record.capability });
    return verdict;
  },
};
