import { quote, ReachError } from "@agent-reach/protocol";
import { keys } from "../../keys.ts";
import { referencesOf } from "../../task/listings.ts";
import { isDeadLetter } from "../dead-letters/letter.ts";
import type { Rule } from "../rule.ts";
import { hold } from "./holds.ts";

/** Keeps clean-up from what a task refers to. The task's own listings do so from its submit until it is archived. */
export const references: Rule = {
  admit(change) {
    const { contextId } = change.record;
    // The hub may have had the entry when it was checked. The submit is sent again, and so checked again.
    if (contextId && change.lookUp(keys.removing(contextId))) {
      const message = `the context entry ${quote(contextId)} is past its retention, and may be being removed; try again`;
      throw new ReachError("UNAVAILABLE", message);
    }
  },

  settleTask(change) {
    const { record, world, output } = change;
    const { id, contextId, blobIds, entryIds } = record;
    // Its output's are new.
    if (blobIds) for (const blobId of blobIds) change.listIn(keys.referrers("blob", blobId));
    // Some may be its children's, which can now move to history while its parent has yet to build on them.
    if (entryIds) for (const entryId of entryIds) change.listIn(keys.referrers("entry", entryId));
    // History keeps a letter's blobs.
    if (contextId && isDeadLetter(record)) {
      change.writes.push(...hold("letter", id, [keys.referrers("entry", contextId)], world.now));
    }
    const cacheMs = record.cache?.leads && output !== undefined ? change.policy?.cacheMs : undefined;
    if (cacheMs === undefined) return;
    // The output may name any entry that its handler wrote.
    const indexes = [keys.referrers("writer", id), ...referencesOf(record)];
    change.writes.push(...hold("cache", id, indexes, world.now + cacheMs));
  },
};
