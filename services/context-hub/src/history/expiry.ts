import { sql } from "kysely";
import { removeInPages } from "../remove-in-pages.ts";
import { type Db, nowMs } from "../tables.ts";

/** Removes the tasks that ended over `historyRetentionMs` ago. */
export async function expireHistory(db: Db, historyRetentionMs: number, signal: AbortSignal): Promise<void> {
  const cutoff = sql`${nowMs} - ${historyRetentionMs}::int8`;
  for (let namespace = await nextNamespace(db, ""); namespace; namespace = await nextNamespace(db, namespace)) {
    // A task ends after it is created, so the index of creation times leads to all of these, and they need no other.
    const where = sql`namespace = ${namespace} and created_at_ms < ${cutoff} and ended_at_ms < ${cutoff}`;
    await removeInPages(db, { table: "task_history", where, orderBy: sql`created_at_ms` }, signal);
    if (signal.aborted) return;
  }
}

async function nextNamespace(db: Db, after: string): Promise<string | undefined> {
  const query = db.selectFrom("task_history").select("namespace").where("namespace", ">", after);
  return (await query.orderBy("namespace").limit(1).executeTakeFirst())?.namespace;
}
