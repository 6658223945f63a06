import { checkId, checkName, jsonOf, type Limits, maxTags, parsePayload, ReachError } from "@agent-reach/protocol";
import type { WriteEntryRequest } from "@agent-reach/protocol/context";
import { v7 as uuid } from "uuid";
import type { EntriesTable } from "../tables.ts";

/** What a writer decides of an entry. */
export type Draft = Pick<EntriesTable, "id" | "type" | "content" | "summary" | "tags" | "parent_ids">;

export const maxParents = 1_000;
export const maxSummaryBytes = 4 * 1024;

/** Fills in the defaults. A tag or a parent that is given twice counts once. */
export function checkDraft(request: WriteEntryRequest, limits: Limits): Draft {
  const draft = {
    id: request.id || uuid(),
    type: request.type || "note",
    content: jsonOf(request.content),
    summary: request.summary,
    tags: distinct("tags", request.tags, maxTags, "drop some"),
    parent_ids: distinct("parents", request.parentIds, maxParents, "gather them under a few entries, and name those"),
  };
  checkId("the entry's id", draft.id);
  checkName("the entry's type", draft.type);
  for (const tag of draft.tags) checkName("the entry's tag", tag);
  for (const parent of draft.parent_ids) checkId("the entry's parent", parent);
  checkSummary(draft.summary);
  parsePayload("the entry's content", draft.content, limits.maxInlinePayloadBytes, "INVALID_ARGUMENT");
  return draft;
}

function distinct(what: string, given: string[], most: number, next: string): string[] {
  const values = [...new Set(given)];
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
