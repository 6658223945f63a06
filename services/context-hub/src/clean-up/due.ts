import { Retention } from "@agent-reach/protocol/context";
import { type RawBuilder, sql } from "kysely";
import { type Db, inNamespaceByKey, nowMs } from "../tables.ts";

/** A condition on a row of `context_entries`, under that name: its retention has run out. */
export const isDue: RawBuilder<boolean> = sql`case retention
  when ${sql.lit(Retention.PERMANENT)} then false
  when ${sql.lit(Retention.PROJECT)} then exists (
    select from closed_projects closed
    where closed.namespace = context_entries.namespace and closed.name = context_entries.project offset 0
  )
  else coalesce(expires_at_ms <= ${nowMs}, false)
end`;

/** What is in use is looked at again after one round, then two, and so on up to 64. */
export function nextLookAt(timesHeld: RawBuilder<number>, roundMs: number): RawBuilder<number> {
  return sql`${nowMs} + (${roundMs}::int8 << least(${timesHeld}, 6))`;
}

/** `offset 0` keeps it one lookup in the index of parents, where the planner would hope for luck in a scan. */
export function hasChildBesides(
  namespace: string,
  id: RawBuilder<unknown>,
  ids: RawBuilder<unknown>,
): RawBuilder<boolean> {
  return sql`exists (
    select from context_entries child
    where child.parent_ids @> array[${id}] and ${inNamespaceByKey(namespace)} and child.id <> all(${ids}) offset 0
  )`;
}

/**
 * A transaction that no other of the namespace's overlaps. Otherwise one could drop an entry from the queue for a child
 * that another is removing, and it would never be looked at again.
 */
export function cleaningAlone<T>(db: Db, namespace: string, work: (db: Db) => Promise<T>): Promise<T> {
  return db
    .transaction()
    .setIsolationLevel("read committed")
    .execute(async (transaction) => {
      // With stale statistics a scan can look cheaper than the lookups that bound each statement.
      await sql`
        select pg_advisory_xact_lock(hashtextextended(current_schema || ':clean-up:' || ${namespace}, 0)),
          set_config('enable_seqscan', 'off', true)`.execute(transaction);
      return work(transaction);
    });
}
