import type { Migration } from "@agent-reach/sql";

export interface ProjectTables {
  /** A project is only a name, so an open one has no row. */
  closed_projects: { namespace: string; name: string; closed_at_ms: number };
}

export const projectSchema: Migration = `
  create table closed_projects (
    closed_at_ms int8 not null,
    namespace text collate "C" not null,
    name text collate "C" not null,
    primary key (namespace, name)
  )`;
