import { isBuiltIn, quote } from "@agent-reach/protocol";
import { hopsOf, type Link, linkOf } from "../../task/heritage.ts";
import { describePath, since } from "../loops/path.ts";
import { catchRunaway } from "../loops/runaways.ts";
import type { Rule } from "../rule.ts";

/** Agents that hand work on for ever are stopped by depth. */
export const hopLimit: Rule = {
  admit(change) {
    const { capability, chain = [], hops = 0, reports } = change.record;
    const { maxHops } = change.world.limits;
    if (hops <= maxHops || isBuiltIn(capability) || reports) return;
    const excess = pastHopLimit(chain, linkOf(change.record), maxHops);
    if (excess) catchRunaway(change, "HOP_LIMIT", `calling ${quote(capability)} ${excess}`);
  },
};

/**
 * Says how the next link of a chain is past the limit, if it is. The count starts again at a task that a person let
 * through, and at one that went to an arbiter, which needs hops of its own.
 */
export function pastHopLimit(chain: readonly Link[], next: Link, maxHops: number): string | undefined {
  const hops = hopsOf(since(chain, ({ caught }) => caught === "approved" || caught === "arbitrated"));
  if (hops <= maxHops) return undefined;
  return (
    `would be hop ${hops} of a chain, and the limit is ${maxHops}: ${describePath([...chain, next])}; ` +
    "if that is no loop, make the calls from one handler, or raise REACH_MAX_HOPS"
  );
}
