import { joinPayload } from "@agent-reach/protocol";
import type { EntrySchema } from "@agent-reach/protocol/context";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { type RawBuilder, sql } from "kysely";
import type { Reader } from "./scope.ts";
import type { EntriesTable } from "./tables.ts";
import { canSee } from "./visibility.ts";

export type Entry = MessageInitShape<typeof EntrySchema>;

const described = [
  "id",
  "type",
  "summary",
  "tags",
  "parent_ids",
  "author",
  "task_id",
  "trace_id",
  "tree",
  "project",
  "retention",
  "visible_to",
  "created_at_ms",
  "expires_at_ms",
  "erased_at_ms",
] as const;

/** What `entryColumns` selects. */
export type EntryRow = Pick<EntriesTable, (typeof described)[number]> &
  Partial<Pick<EntriesTable, "content" | "reference">>;

export function entryColumns(omitContent: boolean): RawBuilder<unknown> {
  return sql.raw([...described, ...(omitContent ? [] : ["content", "reference"])].join(", "));
}

/** A column `bytes`: at least what the entry takes in a message. */
export function bytesColumn(omitContent: boolean): RawBuilder<unknown> {
  return omitContent ? sql`bytes - octet_length(content) as bytes` : sql`bytes`;
}

/** Every entry leaves the hub through here, which is what keeps a hidden one hidden. */
export function toEntry(row: EntryRow, reader: Reader): Entry {
  if (!canSee(reader, row)) return { id: row.id, parentIds: row.parent_ids, hidden: true };
  return {
    id: row.id,
    type: row.type,
    content: row.content === undefined ? undefined : joinPayload(row.content, row.reference),
    summary: row.summary,
    tags: row.tags,
    parentIds: row.parent_ids,
    author: row.author,
    taskId: row.task_id,
    traceId: row.trace_id,
    project: row.project,
    retention: row.retention,
    visibleTo: row.visible_to ? { names: row.visible_to } : undefined,
    createdAtMs: BigInt(row.created_at_ms),
    expiresAtMs: BigInt(row.expires_at_ms ?? 0),
    erasedAtMs: BigInt(row.erased_at_ms ?? 0),
  };
}
