import type { Migration } from "@agent-reach/sql";

export interface ProjectTables {
  /** A project is only a name, so an open one has no row. */
  closed_projects: {
    namespace: string;
    name: string;
    closed_at_ms: number;
    /** Its entries with a lower `seq` have yet to join the queue of clean-up. Null once all have. */
    unqueued_below: number | null;
  };
}

export const projectSchema: Migration = `
  create table closed_projects (
    closed_at_ms int8 not null,
    unqueued_below int8,
    namespace text collate "C" not null,
    name text collate "C" not null,
    primary key (namespace, name)
  );
  create index closed_projects_unqueued on closed_projects (namespace) where unqueued_below is not null;
  create index context_entries_by_retention on context_entries (namespace, project, retention, seq) where project <> ''`;
