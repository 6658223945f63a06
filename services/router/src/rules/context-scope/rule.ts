import type { Principal } from "@agent-reach/protocol";
import { digestOf } from "../../task/digest.ts";
import type { TaskRecord } from "../../task/record.ts";
import type { Rule } from "../rule.ts";

/** A task that follows from another opens no more of the context to its handler than that one did, and no less. */
export const contextScope: Rule = {
  admit({ record }, { parent, arbitrates, retryOf }) {
    const source = retryOf ?? arbitrates ?? parent?.task?.record;
    if (!source) return;
    // A rerun reuses steps and children, and builds on what they wrote.
    if (retryOf || source.tree) record.tree = treeOf(source);
    if (source.contextAlone && source.contextId === record.contextId) record.contextAlone = true;
  },
};

/** Not the trace, which a caller can join by its choice of an id. The requester keeps out one who uses a root's id again. */
function treeOf({ tree, requester, caller, rootId, id }: TaskRecord): string {
  return tree ?? digestOf(requester ?? caller, rootId ?? id);
}

/** What the hub opens to the handler of this task, besides its project. */
export function contextScopeOf(
  record: TaskRecord,
): Pick<NonNullable<Principal["attempt"]>, "tree" | "entryId" | "lineageId"> {
  const { contextId, contextAlone } = record;
  return { tree: treeOf(record), entryId: contextId, lineageId: contextAlone ? undefined : contextId };
}
