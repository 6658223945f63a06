import { splitBatch } from "@agent-reach/protocol";
import { type RawBuilder, sql } from "kysely";
import { type Db, inNamespaceByKey, nowMs } from "../tables.ts";

export interface UnusedPage {
  ids: string[];
  /** Where the next page begins; absent after the last. A page may be empty and still have one. */
  next: string | undefined;
}

/** Blobs looked at for one page. */
export const blobPageRows = 1_000;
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

/** Blobs whose grace is over and that no entry or archived task refers to, by rising id. Begin with `after` empty. */
export async function listUnusedBlobs(db: Db, namespace: string, graceMs: number, after: string): Promise<UnusedPage> {
  const { rows } = await sql<{ id: string; unused: boolean }>`
    select id, case when ${pastGrace(graceMs)} then ${unused(namespace)} else false end as unused from (
      select id, touched_at_ms from blobs where namespace = ${namespace} and id > ${after} and whole
      order by id limit ${blobPageRows}
    ) blobs order by id`.execute(db);
  return {
    ids: rows.filter((row) => row.unused).map((row) => row.id),
    next: rows.length === blobPageRows ? rows.at(-1)?.id : undefined,
  };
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
  for (const run of splitBatch(sized.rows, ({ size }) => size, removalBytes, blobPageRows)) {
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
    select upload_id, size from blobs where ${abandoned} order by touched_at_ms limit ${blobPageRows}`.execute(db);
  const [run] = splitBatch(rows, ({ size }) => size, removalBytes);
  if (!run) return 0;
  const { numAffectedRows } = await sql`
    delete from blobs where upload_id = any(array(
      select upload_id from blobs where upload_id = any(${run.map((row) => row.upload_id)}) and ${abandoned}
      for update skip locked
    ))`.execute(db);
  return Number(numAffectedRows);
}
