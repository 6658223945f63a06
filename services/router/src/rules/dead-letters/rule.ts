import { keys } from "../../keys.ts";
import { askedFor } from "../../task/record.ts";
import { isDryRun } from "../planning/dry-run.ts";
import type { Rule } from "../rule.ts";
import { isDeadLetter, letterOf, letterRemoval } from "./letter.ts";

/** Its subject is a capability that has dead letters of which no alert has told. */
export const deadLetterTimer = "dead-letters";

/** A failure that nothing else will deal with is listed by the commit that ends its task, until it is run again. */
export const deadLetters: Rule = {
  admit({ writes }, { retryOf }) {
    if (retryOf && isDeadLetter(retryOf)) writes.push(...letterRemoval(retryOf.id, askedFor(retryOf)));
  },

  settleTask(change) {
    const { record, world } = change;
    // A dry run was to do nothing, so it leaves nothing undone.
    if (!isDeadLetter(record) || isDryRun(change)) return;
    const letter = letterOf(record);
    const value = JSON.stringify(letter);
    change.writes.push(
      { op: "put", key: keys.deadLetter(record.id), version: 1, value, ttlMs: world.limits.historyRetentionMs },
      { op: "append", index: keys.deadLetters, member: record.id },
      { op: "append", index: keys.untold(letter.capability), member: record.id },
    );
    change.setTimer(deadLetterTimer, world.now, letter.capability);
  },
};
