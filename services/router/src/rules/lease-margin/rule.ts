import type { Rule } from "../rule.ts";

/** Work given to an instance whose lease is about to run out would most likely be lost with it. */
export const leaseMargin: Rule = {
  eligible: ({ load }, { limits }) => load.silentMs < limits.leaseMs - limits.leaseMarginMs,
};
