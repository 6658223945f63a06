import { sql } from "kysely";
import { type Db, nowMs } from "../tables.ts";

/** Few enough that archiving never waits long behind one page. */
export const expiryPageRows = 2_000;

/** Removes the tasks that ended over `historyMs` ago. Replicas that do so at once take different rows. */
export async function expireHistory(db: Db, historyMs: number, signal: AbortSignal): Promise<void> {
  const cutoff = sql`${nowMs} - ${historyMs}::int8`;
  for (let namespace = await nextNamespace(db, ""); namespace; namespace = await nextNamespace(db, namespace)) {
    for (let removed = expiryPageRows; removed === expiryPageRows; ) {
      if (signal.aborted) return;
      // A task ends after it is created, so the index of creation times leads to all of these, and they need no other.
      const { numAffectedRows } = await sql`
        delete from task_history where ctid = any(array(
          select ctid from task_history
          where namespace = ${namespace} and created_at_ms < ${cutoff} and ended_at_ms < ${cutoff}
          order by created_at_ms limit ${expiryPageRows} for update skip locked
        ))`.execute(db);
      removed = Number(numAffectedRows);
    }
  }
}

async function nextNamespace(db: Db, after: string): Promise<string | undefined> {
  const query = db.selectFrom("task_history").select("namespace").where("namespace", ">", after);
  return (await query.orderBy("namespace").limit(1).executeTakeFirst())?.namespace;
}
