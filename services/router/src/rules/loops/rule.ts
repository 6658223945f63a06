import { quote } from "@agent-reach/protocol";
import { linkOf } from "../../task/heritage.ts";
import type { Rule } from "../rule.ts";
import { describePath } from "./path.ts";
import { catchRunaway } from "./runaways.ts";

/** How often one chain may give a capability the same input. */
export const allowedRepeats = 2;

/** Agents that hand the same work round are stopped before the hop limit would stop them. */
export const loops: Rule = {
  admit(change, { repeats }) {
    if (!repeats || repeats.length < allowedRepeats) return;
    const { record, policy } = change;
    const input = policy?.loops?.similarity === undefined ? "the same input" : "much the same input";
    catchRunaway(
      change,
      "LOOP_DETECTED",
      `${quote(record.capability)} is given ${input} a third time in one chain, after tasks ` +
        `${repeats.slice(-allowedRepeats).join(" and ")}: ${describePath([...(record.chain ?? []), linkOf(record)])}; ` +
        "have one of them end the exchange, or put what differs in the input",
    );
  },
};
