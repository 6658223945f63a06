import type { Migration } from "@agent-reach/sql";

// The plans of the exports under way. They are here, not in memory, so that one of any size can go on at any replica.
// `planned_through_ms` is how far the plan has come in the entries' times, and `last_at_ms` is where it will be done.
export const transferSchema: Migration = `
  create table exports (
    number int8 generated always as identity,
    touched_at_ms int8 not null,
    planned_through_ms int8 not null,
    last_at_ms int8 not null,
    namespace text collate "C" not null,
    reader text collate "C" not null,
    id text collate "C" not null,
    primary key (id, namespace, reader)
  );
  create table export_entries (
    export_number int8 not null,
    seq int8 not null,
    bytes int4 not null,
    id text collate "C" not null,
    primary key (export_number, seq)
  )`;
