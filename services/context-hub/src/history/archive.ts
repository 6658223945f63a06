import type { ArchivedTask } from "@agent-reach/protocol/history";
import { sql } from "kysely";
import { int8Array, stringArray } from "../binary-array.ts";
import { failedWith } from "../sql-state.ts";
import { type Db, inNamespaceByKey } from "../tables.ts";

/** Every task passes through here, so a batch is one statement with one parameter for each column. */
export async function archiveTasks(db: Db, namespace: string, batch: readonly ArchivedTask[]): Promise<void> {
  if (batch.length === 0) return;
  // Two routers may archive the same tasks at once, and in different orders they could deadlock.
  const tasks = batch.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const texts = (of: (task: ArchivedTask) => string) => {
    const values = tasks.map(of);
    // A busy mesh's batch is mostly of one capability, agent and caller.
    if (values.every((value) => value === values[0])) return sql`${values[0]}::text`;
    return sql`unnest(${stringArray("text", values)}::text[])`;
  };
  const bytes = (of: (task: ArchivedTask) => string) => sql`unnest(${stringArray("bytea", tasks.map(of))}::bytea[])`;
  const numbers = (of: (task: ArchivedTask) => bigint) => sql`unnest(${int8Array(tasks.map(of))}::int8[])`;
  const blobIds = tasks.some((task) => task.blobIds.length > 0)
    ? sql`string_to_array(nullif(${texts((task) => task.blobIds.join())}, ''), ',')`
    : sql`null::text[]`;
  // In a select list the arrays are walked in step; in `from`, each would first be copied whole.
  const columns = sql`
      namespace, id, capability, state, agent, labels, trace_id, root_id, created_at_ms, ended_at_ms, record, input, output,
      blob_ids, owner, governed_by, caller, token_id`;
  const rows = sql`select
      ${namespace}::text,
      ${texts((task) => task.id)},
      ${texts((task) => task.capability)},
      ${numbers((task) => BigInt(task.state))},
      ${texts((task) => task.agent)},
      nullif(${texts((task) => JSON.stringify(task.labels))}, '{}')::jsonb,
      ${texts((task) => task.traceId)},
      nullif(${texts((task) => task.rootId)}, ''),
      ${numbers((task) => task.createdAtMs)},
      ${numbers((task) => task.endedAtMs)},
      ${bytes((task) => task.record)},
      ${bytes((task) => task.inputJson)},
      ${bytes((task) => task.outputJson)},
      ${blobIds},
      ${texts((task) => task.owner)},
      ${texts((task) => task.governedBy)},
      ${texts((task) => task.caller)},
      ${texts((task) => task.tokenId)}`;
  const insert = sql`insert into task_history (${columns}) ${rows}`;
  try {
    await insert.execute(db);
  } catch (error) {
    // Repeats are rare, and allowing for one costs every row a further lookup and log record.
    if (!failedWith(error, "uniqueViolation")) throw error;
    await sql`${insert} on conflict do nothing`.execute(db);
    // A caller that takes an old task's id again must not thereby stay out of the audit log.
    await sql`
      insert into shadowed_tasks (${columns}) select * from (${rows}) given (${columns})
      where given.created_at_ms <> (select created_at_ms from task_history where id = given.id and ${inNamespaceByKey(namespace)})
      on conflict do nothing`.execute(db);
  }
}
