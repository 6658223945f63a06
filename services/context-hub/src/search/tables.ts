import type { Migration } from "@agent-reach/sql";

// New words wait in a pending list, to enter the index many at a time. Every search reads all of that list, so it is
// kept to a quarter of the default.
export const searchSchema: Migration = `
  create index context_entries_by_word on context_entries using gin (terms) with (gin_pending_list_limit = 1024);
  create index context_entries_by_tag on context_entries using gin (tags) with (gin_pending_list_limit = 256)
    where tags <> '{}';
  create index context_entries_by_time on context_entries (namespace, created_at_ms);
  create index context_entries_by_project on context_entries (project, created_at_ms) where project <> '';
  create index context_entries_by_trace on context_entries (trace_id) where trace_id <> ''`;
