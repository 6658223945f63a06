import { checkedPlanRequest, doCapability, isPacked } from "@agent-reach/protocol";
import type { Rule } from "../rule.ts";

/** No card states a schema for `reach.do`, which can be called before any orchestrator has come to the namespace. */
export const planning: Rule = {
  admit({ record }, { input, value }) {
    if (record.capability === doCapability && !isPacked(input)) checkedPlanRequest(value);
  },
};
