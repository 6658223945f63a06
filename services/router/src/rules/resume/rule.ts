import type { Rule } from "../rule.ts";

/** A succeeded task of an earlier run. */
export interface Reused {
  id: string;
  output: string;
  entryIds: readonly string[] | undefined;
}

/** A child that succeeded in an earlier run is born with that result: it waits for nothing, and sets nothing off again. */
export const resume: Rule = {
  admit(change, { reused }) {
    if (!reused) return;
    const { record } = change;
    change.foregone = { state: "succeeded", output: reused.output };
    record.reusedFrom = reused.id;
    record.entryIds = reused.entryIds;
    const { orderingKey, onComplete, webhook } = record;
    if (orderingKey || onComplete || webhook) record.waived = { orderingKey, onComplete, webhook };
    record.orderingKey = undefined;
    record.onComplete = undefined;
    record.webhook = undefined;
  },
};
