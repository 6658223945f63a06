import {
  checkId,
  checkName,
  inlineJsonOf,
  type Limits,
  maxAudience,
  maxParents,
  maxTags,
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

export const maxSummaryBytes = 4 * 1024;

/** Fills in the defaults that need no other entry. A tag, a parent or a reader that is given twice counts once. */
export function checkDraft(id: string, entry: Omit<NewEntry, "$typeName" | "id" | "key">, limits: Limits): Draft {
  const type = entry.type || "note";
  const draft: Draft = {
    id,
    type,
    content: inlineJsonOf(entry.content),
    reference: entry.content && namesBlobs(entry.content) ? referenceOf(entry.content) : null,
    summary: entry.summary,
    tags: distinct("tags", entry.tags, maxTags, "drop some"),
    parent_ids: distinct("parents", entry.parentIds, maxParents, "gather them under a few entries, and name those"),
    project: entry.project,
    retention: entry.retention || (type === "partial_result" ? Retention.TRANSIENT : Retention.PERMANENT),
    visible_to: entry.visibleTo
      ? distinct("names in visibleTo", entry.visibleTo.names, maxAudience, "drop some")
      : null,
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

function distinct(what: string, given: string[], most: number, next: string): string[] {
  const values = given.length < 2 ? given : [...new Set(given)];
  if (values.length > most) {
    throw new ReachError("TOO_LARGE", `the entry has ${values.length} ${what}, and the limit is ${most}; ${next}`);
  }
  return values;
}

function checkSummary(summary: string): void {
  const bytes = Buffer.byteLength(summary);
  if (bytes > maxSummaryBytes) {
    throw new ReachError(
      "TOO_LARGE",
      `the entry's summary is ${bytes} bytes, and the limit is ${maxSummaryBytes}; move the rest to its content`,
    );
  }
  if (summary.includes("\0")) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      "the entry's summary holds a NUL character; keep such text in its content",
    );
  }
}
