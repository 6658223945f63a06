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
    const { orderingKey, onComplete } = record;
    if (orderingKey || onComplete) record.waived = { orderingKey, onComplete };
    record.orderingKey = undefined;
    record.onComplete = undefined;
  },
};
