import type { Migration } from "@agent-reach/sql";

// Acts and refusals. A task's line is made from its row in history. `line` is the whole message, and the rest is for
// filters. `shadowed_tasks` has the final tasks whose id is that of another in history.
export const auditSchema: Migration = `create table audit_lines (
     at_ms int8 not null,
     count int8 not null,
     id text collate "C" primary key,
     namespace text collate "C" not null,
     kind text collate "C" not null,
     outcome text collate "C" not null,
     identity text collate "C" not null,
     token_id text collate "C" not null,
     capability text collate "C" not null,
     act text collate "C" not null,
     trace_id text collate "C" not null,
     line bytea not null
   );
   create index audit_lines_by_namespace on audit_lines (namespace, at_ms);
   create index audit_lines_by_time on audit_lines (at_ms);
   create table shadowed_tasks (like task_history including defaults, primary key (namespace, created_at_ms, id));
   create index shadowed_tasks_by_end on shadowed_tasks (ended_at_ms)`;
