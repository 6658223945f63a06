import {
  checkId,
  checkName,
  checkSummary,
  distinctIn,
  inlineJsonOf,
  type Limits,
  namesBlobs,
  ReachError,
  referenceOf,
} from "@agent-reach/protocol";
import { type NewEntry, Retention } from "@agent-reach/protocol/context";
import { checkContent } from "./content.ts";
import type { EntriesTable } from "./tables.ts";

/** What a writer decides of an entry. */
export type Draft = Pick<
  EntriesTable,
  "id" | "type" | "content" | "summary" | "tags" | "parent_ids" | "project" | "retention" | "visible_to"
> &
  // The excerpt is filled in as the entry is inserted.
  Partial<Pick<EntriesTable, "reference" | "excerpt">>;

/** Fills in the defaults that need no other entry. A tag, a parent or a reader that is given twice counts once. */
export function checkDraft(id: string, entry: Omit<NewEntry, "$typeName" | "id" | "key">, limits: Limits): Draft {
  const type = entry.type || "note";
  const draft: Draft = {
    id,
    type,
    content: inlineJsonOf(entry.content),
    reference: entry.content && namesBlobs(entry.content) ? referenceOf(entry.content) : null,
    summary: entry.summary,
    tags: distinctIn("tags", entry.tags),
    parent_ids: distinctIn("parents", entry.parentIds),
    project: entry.project,
    retention: entry.retention || (type === "partial_result" ? Retention.TRANSIENT : Retention.PERMANENT),
    visible_to: entry.visibleTo ? distinctIn("names in visibleTo", entry.visibleTo.names) : null,
  };
  checkId("the entry's id", draft.id);
  checkName("the entry's type", draft.type);
  if (draft.project !== "") checkName("the entry's project", draft.project);
  if (!(draft.retention in Retention)) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `the retention ${draft.retention} is not one that this mesh knows; upgrade it`,
    );
  }
  for (const tag of draft.tags) checkName("the entry's tag", tag);
  for (const parent of draft.parent_ids) checkId("the entry's parent", parent);
  for (const reader of draft.visible_to ?? []) checkName("a name in the entry's visibleTo", reader);
  checkSummary(draft.summary);
  checkContent(entry.content, limits);
  return draft;
}
