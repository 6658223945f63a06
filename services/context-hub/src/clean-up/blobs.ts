import { type RawBuilder, sql } from "kysely";
import { removeBlobs } from "../blobs/remove.ts";
import type { Hub } from "../hub.ts";
import { type Db, inNamespaceByKey, nowMs } from "../tables.ts";
import { cleaningAlone, nextLookAt } from "./due.ts";

const pageBlobs = 200;

export async function listDueBlobs(db: Db, namespace: string): Promise<string[]> {
  const { rows } = await sql<{ id: string }>`
    select distinct id from (
      select id from clean_up_blobs
      where namespace = ${namespace} and look_at_ms <= ${nowMs} order by look_at_ms limit ${pageBlobs}
    ) page`.execute(db);
  return rows.map(({ id }) => id);
}

/** Gives the ids of those that it removed. */
export async function removeDueBlobs(
  { db: hubDb, limits }: Hub,
  namespace: string,
  { unusedIds, heldIds }: { unusedIds: string[]; heldIds: string[] },
): Promise<string[]> {
  const removed = await removeBlobs(hubDb, namespace, unusedIds, limits.blobGraceMs);
  const namedIn = (table: string): RawBuilder<boolean> => sql`exists (
    select from ${sql.table(table)} where blob_ids @> array[looked.id] and ${inNamespaceByKey(namespace)} offset 0
  )`;
  // One statement, so a reference that it sees, and that goes meanwhile, leaves a row that it does not see.
  const requeue = sql`
    with taken as (
      delete from clean_up_blobs where id = any(${[...unusedIds, ...heldIds]}) and ${inNamespaceByKey(namespace)}
      returning id, times_held
    )
    insert into clean_up_blobs (namespace, id, times_held, look_at_ms)
    select ${namespace}, id, times_held + 1,
      greatest(touched_at_ms + ${limits.blobGraceMs}::int8, ${nextLookAt(sql`times_held`, limits.cleanUpMs)})
    from (select id, max(times_held) as times_held from taken group by id) looked, lateral (
      select touched_at_ms from blobs where namespace = ${namespace} and id = looked.id and whole limit 1
    ) blob
    where not ${namedIn("context_entries")} and not ${namedIn("task_history")}`;
  await cleaningAlone(hubDb, namespace, (db) => requeue.execute(db));
  return removed;
}
