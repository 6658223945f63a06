import type { Retention } from "@agent-reach/protocol/context";
import type { Migration } from "@agent-reach/sql";
import type { Generated } from "kysely";

export interface EntryTables {
  context_entries: EntriesTable;
  context_secret: { secret: string };
}

export interface EntriesTable {
  namespace: string;
  id: string;
  /** Drawn after its parents' were, and greater. It is not the order of commits. */
  seq: Generated<number>;
  type: string;
  /** JSON text, as it was written. It has `null` in place of each attachment, and is `null` if the text is in a blob. */
  content: string;
  /** The rest of a content that names blobs, as `referenceOf` gives it; `joinPayload` puts the two together. */
  reference: string | null;
  /** Those that `reference` names. Each is kept for as long as it is listed here. */
  blob_ids: string[] | null;
  /** The start of JSON text that is in a blob, cut anywhere between characters. */
  excerpt: string | null;
  summary: string;
  tags: string[];
  /** Each is in the table for as long as this entry is. */
  parent_ids: string[];
  author: string;
  /** These three are empty where there is none. */
  task_id: string;
  trace_id: string;
  project: string;
  /** The tree of tasks whose handler wrote it, where authentication is on. Otherwise empty. */
  tree: string;
  retention: Retention;
  /** Null if its whole namespace may see it. */
  visible_to: string[] | null;
  created_at_ms: number;
  /** Set if it is transient. */
  expires_at_ms: number | null;
  erased_at_ms: number | null;
  /** At least what the entry takes in a message. */
  bytes: number;
  /** The `tsvector` that search finds it by. */
  terms: string;
}

// A walk down looks in the index of parents once for each entry, and would read all of a pending list every time.
export const entrySchema: Migration = `
  create table context_entries (
    seq int8 generated always as identity,
    created_at_ms int8 not null,
    expires_at_ms int8,
    erased_at_ms int8,
    bytes int4 not null,
    retention int2 not null,
    namespace text collate "C" not null,
    id text collate "C" not null,
    parent_ids text[] collate "C" not null,
    type text collate "C" not null,
    author text collate "C" not null,
    task_id text collate "C" not null,
    trace_id text collate "C" not null,
    tree text collate "C" not null default '',
    project text collate "C" not null,
    visible_to text[] collate "C",
    tags text[] collate "C" not null,
    summary text not null,
    terms tsvector not null,
    content text not null,
    blob_ids text[] collate "C",
    reference text,
    excerpt text,
    primary key (id, namespace)
  );
  create index context_entries_by_parent on context_entries using gin (parent_ids) with (fastupdate = off);
  create index context_entries_by_blob on context_entries using gin (blob_ids) with (fastupdate = off)
    where blob_ids is not null;
  create table context_secret as select gen_random_uuid()::text as secret`;
