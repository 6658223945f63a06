import type { Migration } from "@agent-reach/sql";
import { type Kysely, type RawBuilder, sql } from "kysely";
import { auditSchema } from "./audit/tables.ts";
import { type BlobTables, blobSchema } from "./blobs/tables.ts";
import { type BoardTables, boardSchema } from "./board/tables.ts";
import { type CleanUpTables, cleanUpSchema } from "./clean-up/tables.ts";
import { type EntryTables, entrySchema } from "./entries/tables.ts";
import { type HistoryTables, historySchema } from "./history/tables.ts";
import { type ProjectTables, projectSchema } from "./projects/tables.ts";
import { searchSchema } from "./search/tables.ts";
import { totalsSchema } from "./totals/tables.ts";
import { transferSchema } from "./transfer/tables.ts";

export type Tables = EntryTables & HistoryTables & BlobTables & BoardTables & ProjectTables & CleanUpTables;
export type Db = Kysely<Tables>;

/** The database's clock, which every replica shares. */
export const nowMs: RawBuilder<number> = sql`(extract(epoch from statement_timestamp()) * 1000)::int8`;

/**
 * For a query that has an id to go by. No index can serve this condition, on purpose: until its next analysis the
 * planner takes a new namespace for an empty one, and would read all of it instead.
 */
export function inNamespaceByKey(namespace: string): RawBuilder<boolean> {
  return sql`namespace || '' = ${namespace}`;
}

export const migrations: readonly Migration[] = [
  entrySchema,
  historySchema,
  searchSchema,
  blobSchema,
  projectSchema,
  boardSchema,
  transferSchema,
  cleanUpSchema,
  auditSchema,
  totalsSchema,
];
