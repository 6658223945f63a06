import { isBuiltIn, quote, ReachError } from "@agent-reach/protocol";
import type { Rule } from "../rule.ts";

/** Agents that hand work on for ever are stopped by depth. */
export const hopLimit: Rule = {
  admit({ record: { capability, hops = 0, rootId }, world: { limits } }) {
    if (hops <= limits.maxHops || isBuiltIn(capability)) return;
    throw new ReachError(
      "HOP_LIMIT",
      `calling ${quote(capability)} would be hop ${hops} of a chain, and the limit is ${limits.maxHops}; ` +
        `look for a loop with "reach trace ${rootId}", or raise REACH_MAX_HOPS`,
    );
  },
};
