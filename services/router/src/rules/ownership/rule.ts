import { residentNamed } from "@agent-reach/protocol";
import { mayRead, notOwn } from "../../access/task-rights.ts";
import { agentOf, ownerOf } from "../../task/record.ts";
import type { Rule } from "../rule.ts";

/** With tokens, a new task has no way into another identity's: not by a key, and not by depending on it. */
export const ownership: Rule = {
  admit({ record }, { principal, authority, parent, idempotencyKey, dependencies }) {
    if (!principal.grant) return;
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
