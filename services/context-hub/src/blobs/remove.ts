import { splitBatch } from "@agent-reach/protocol";
import { type RawBuilder, sql } from "kysely";
import { type Db, inNamespaceByKey, nowMs } from "../tables.ts";

/** The most that one statement looks at. */
const removalRows = 1_000;
/** Few enough that one statement removes them well within its deadline. */
const removalBytes = 128 * 1024 * 1024;

function pastGrace(graceMs: number): RawBuilder<boolean> {
  return sql`touched_at_ms < ${nowMs} - ${graceMs}::int8`;
}

/** A condition on a row of `blobs`. `offset 0` keeps each subquery one lookup in an index of blob ids. */
function unused(namespace: string): RawBuilder<boolean> {
  const namedIn = (table: string) => sql`exists (
    select from ${sql.table(table)} where blob_ids @> array[blobs.id] and ${inNamespaceByKey(namespace)} offset 0
  )`;
  return sql`not ${namedIn("context_entries")} and not ${namedIn("task_history")}`;
}

/**
 * Removes these blobs, except those that an entry or an archived task refers to and those within their grace. It gives
 * the ids of those that went. The caller must leave out what unarchived tasks hold.
 *
 * An entry's insert locks its blobs until it commits, so a blob is locked first, and its references are looked for only
 * then, in a later statement. A router renews a blob before it commits a task that names it, so one that the caller
 * did not know of is within its grace. Archiving takes no lock: read what the router holds first, and call this after.
 */
export async function removeBlobs(
  db: Db,
  namespace: string,
  ids: readonly string[],
  graceMs: number,
): Promise<string[]> {
  const among = (wanted: readonly string[]) => sql`namespace = ${namespace} and id = any(${wanted}) and whole`;
  const sized = await sql<{ id: string; size: number }>`select id, size from blobs where ${among(ids)}`.execute(db);
  const removed: string[] = [];
  for (const run of splitBatch(sized.rows, ({ size }) => size, removalBytes, removalRows)) {
    const gone = await db.transaction().execute(async (tx) => {
      const locked = await sql<{ id: string }>`
        select id from blobs where ${among(run.map(({ id }) => id))} and ${pastGrace(graceMs)}
        for update skip locked`.execute(tx);
      return sql<{ id: string }>`
        delete from blobs where ${among(locked.rows.map(({ id }) => id))} and ${unused(namespace)}
        returning id`.execute(tx);
    });
    removed.push(...gone.rows.map(({ id }) => id));
  }
  return removed;
}

/** Removes some uploads, of any namespace, that have stood still for the grace. It gives how many: call it until 0. */
export async function removeAbandonedUploads(db: Db, graceMs: number): Promise<number> {
  const abandoned = sql`not whole and ${pastGrace(graceMs)}`;
  const { rows } = await sql<{ upload_id: string; size: number }>`
    select upload_id, size from blobs where ${abandoned} order by touched_at_ms limit ${removalRows}`.execute(db);
  const [run] = splitBatch(rows, ({ size }) => size, removalBytes);
  if (!run) return 0;
  const { numAffectedRows } = await sql`
    delete from blobs where upload_id = any(array(
      select upload_id from blobs where upload_id = any(${run.map((row) => row.upload_id)}) and ${abandoned}
      for update skip locked
    ))`.execute(db);
  return Number(numAffectedRows);
}
