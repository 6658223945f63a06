import { quote, ReachError, residentNamed } from "@agent-reach/protocol";
import { mayRead, notOwn } from "../../access/task-rights.ts";
import { derivedIdPrefix } from "../../task/digest.ts";
import { agentOf, ownerOf } from "../../task/record.ts";
import type { Rule } from "../rule.ts";

/** With tokens, a new task has no way into another identity's: not by a key, and not by depending on it. */
export const ownership: Rule = {
  admit({ record }, { principal, authority, parent, idempotencyKey, dependencies }) {
    if (!principal.grant) return;
    if (record.id.startsWith(derivedIdPrefix)) {
      const rule = `ids that begin with ${quote(derivedIdPrefix)} are the mesh's own`;
      throw new ReachError("INVALID_ARGUMENT", `the task's id is ${record.id}, and ${rule}; make each at random`);
    }
    const sender = parent?.task && agentOf(parent.task);
    if (sender && residentNamed(sender)) record.via = sender;
    if (idempotencyKey !== undefined || record.orderingKey !== undefined) record.privateKeys = true;
    // A dependent is told how its dependency ended, and with what error.
    const hidden = dependencies?.find(
      (other) => ownerOf(other) !== ownerOf(record) && !mayRead(authority, { record: other, version: 0 }),
    );
    if (hidden) throw notOwn(authority, hidden.id, "read");
  },
};
