import type { Rule } from "../rule.ts";

/** A final task that is run again keeps its request id, so that an outside system can still drop the repeat. */
export const rerun: Rule = {
  admit({ record }, { retryOf }) {
    if (!retryOf) return;
    record.retryOf = retryOf.id;
    record.requestId = retryOf.requestId ?? retryOf.id;
  },
};
