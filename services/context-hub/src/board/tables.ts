import type { Migration } from "@agent-reach/sql";
import type { Generated } from "kysely";

/** No row of these is ever removed. A writer locks its keys' rows first, and the board's last. */
export interface BoardTables {
  /** A revision is drawn under this row's lock, so revisions are committed in order, and with no gap. */
  boards: { namespace: string; project: string; revision: number };
  board_keys: {
    /** Lookups go by this alone, so that they can use only one index, however little the planner knows of a board. */
    id: Generated<number>;
    namespace: string;
    project: string;
    key: string;
    /** Both are of its latest change. */
    version: number;
    deleted: boolean;
  };
  board_changes: ChangesTable;
}

export interface ChangesTable {
  namespace: string;
  project: string;
  revision: number;
  key_id: number;
  key: string;
  version: number;
  /** JSON text, as it was set. Null for a delete. */
  value: string | null;
  author: string;
  /** These two are empty where there is none. */
  task_id: string;
  trace_id: string;
  changed_at_ms: number;
  write_id: string | null;
}

export const boardSchema: Migration = `
  create table boards (
    revision int8 not null,
    namespace text collate "C" not null,
    project text collate "C" not null,
    primary key (namespace, project)
  );
  create table board_keys (
    id int8 generated always as identity,
    version int8 not null,
    deleted boolean not null,
    namespace text collate "C" not null,
    project text collate "C" not null,
    key text collate "C" not null,
    primary key (namespace, project, key)
  );
  create table board_changes (
    revision int8 not null,
    key_id int8 not null,
    version int8 not null,
    changed_at_ms int8 not null,
    namespace text collate "C" not null,
    project text collate "C" not null,
    key text collate "C" not null,
    author text collate "C" not null,
    task_id text collate "C" not null,
    trace_id text collate "C" not null,
    write_id text collate "C",
    value text,
    primary key (namespace, project, revision),
    unique (key_id, version),
    constraint board_changes_once unique (write_id, key_id)
  )`;
