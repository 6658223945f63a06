import { builtIn } from "@agent-reach/protocol";
import { TaskState } from "@agent-reach/protocol/task";
import type { Migration } from "@agent-reach/sql";

export interface HistoryTables {
  task_history: HistoryTable;
}

export interface HistoryTable {
  namespace: string;
  id: string;
  capability: string;
  state: TaskState;
  agent: string;
  owner: string;
  governed_by: string;
  caller: string;
  token_id: string;
  /** Null where there are none, as is `root_id` for a root, which keeps most tasks out of their indexes. */
  labels: Record<string, string> | null;
  trace_id: string;
  root_id: string | null;
  created_at_ms: number;
  ended_at_ms: number;
  record: Buffer;
  input: Buffer;
  output: Buffer;
  /** Null where its payloads name none. */
  blob_ids: string[] | null;
}

const builtInNames = Object.values(builtIn).map((name) => `'${name}'`);
/** It went to a fallback. A query must say just this for the index of such tasks to serve it. */
export const hasFallenBack = `governed_by <> capability and capability not in (${builtInNames.join(", ")})`;

// Every task pays for every index that has no condition. The ordered ones leave the id out: tasks of one millisecond then share an index
// entry, and are sorted as they are read. Columns after the time let a second filter pass over rows without reading them.
export const historySchema: Migration = `create table task_history (
     created_at_ms int8 not null,
     ended_at_ms int8 not null,
     state int4 not null,
     namespace text collate "C" not null,
     id text collate "C" not null,
     capability text collate "C" not null,
     agent text collate "C" not null,
     owner text collate "C" not null default '',
     governed_by text collate "C" not null default '',
     caller text collate "C" not null default '',
     token_id text collate "C" not null default '',
     trace_id text collate "C" not null,
     root_id text collate "C",
     labels jsonb,
     record bytea not null,
     input bytea not null,
     output bytea not null,
     blob_ids text[] collate "C",
     primary key (id, namespace)
   );
   create index task_history_by_time on task_history (namespace, created_at_ms);
   create index task_history_by_capability on task_history (capability, namespace, created_at_ms);
   create index task_history_by_agent on task_history (agent, namespace, created_at_ms, capability);
   create index task_history_by_owner on task_history (owner, namespace, created_at_ms, capability);
   create index task_history_by_caller on task_history (caller, namespace, created_at_ms) where caller <> owner;
   create index task_history_by_governor on task_history (governed_by, namespace, created_at_ms) where ${hasFallenBack};
   create index task_history_by_trace on task_history (trace_id, created_at_ms);
   create index task_history_by_state on task_history (state, namespace, created_at_ms, capability, agent)
     where state <> ${TaskState.SUCCEEDED};
   create index task_history_by_root on task_history (root_id, created_at_ms) where root_id is not null;
   create index task_history_by_blob on task_history using gin (blob_ids) with (fastupdate = off)
     where blob_ids is not null;
   create index task_history_by_labels on task_history using gin (labels jsonb_path_ops) where labels is not null`;
