import { type ResponseInit, splitBatch } from "@agent-reach/protocol";
import type { CleanUpService } from "@agent-reach/protocol/clean-up";
import { Retention } from "@agent-reach/protocol/context";
import { sql } from "kysely";
import { lookUp } from "../entries/look-up.ts";
import { type Db, nowMs } from "../tables.ts";
import { cleaningAlone, hasChildBesides, isDue } from "./due.ts";

/** Small enough that no other call waits long for PGlite's one connection. The bytes bound the parents too. */
export const pageEntries = 500;
const pageBytes = 4 * 1024 * 1024;
/** A page with fewer than this is filled with ancestors, and the walk keeps this many in view. */
const walkWidth = 50;

interface Listed {
  id: string;
  task_id: string;
  bytes: number;
}

interface Queued extends Listed {
  seq: number;
  times_held: number;
}

export function listDueEntries(
  hubDb: Db,
  namespace: string,
): Promise<ResponseInit<typeof CleanUpService.method.listDueEntries>> {
  return cleaningAlone(hubDb, namespace, async (db) => {
    const { now } = await db.selectNoFrom(nowMs.as("now")).executeTakeFirstOrThrow();
    const queueing = await queueClosed(db, namespace);
    const { rows: queued } = await sql<Queued>`
      select queued.id, times_held, coalesce(task_id, '') as task_id, coalesce(bytes, 0) as bytes, coalesce(seq, 0) as seq
      from (
        select id, times_held from clean_up_entries
        where namespace = ${namespace} and look_at_ms <= ${nowMs} order by look_at_ms limit ${pageEntries}
      ) queued left join ${lookUp(namespace, "queued.id", sql`task_id, bytes, seq`)} on true`.execute(db);
    // One that was held last time most likely still is, and then nothing above it can go.
    const starts = queued.length < walkWidth ? queued.filter(({ times_held }) => times_held === 0) : [];
    const listed = new Map<string, Listed>();
    for (const entry of [...queued, ...(await freedFrom(db, namespace, starts))]) listed.set(entry.id, entry);
    const [page = []] = splitBatch([...listed.values()], ({ bytes }) => bytes, pageBytes, pageEntries);
    const entries = page.map(({ id, task_id }) => ({ id, taskId: task_id }));
    return { entries, listedAtMs: BigInt(now), more: queueing || entries.length > 0 };
  });
}

/**
 * Queues the next page of one closed project's entries, newest first. Gives whether there was such a project. One that
 * filled a placeholder is still queued for that one's expiry.
 */
async function queueClosed(db: Db, namespace: string): Promise<boolean> {
  const { numAffectedRows } = await sql`
    with closed as (
      select name, unqueued_below from closed_projects
      where namespace = ${namespace} and unqueued_below is not null limit 1
    ), page as (
      select id, seq from context_entries
      where namespace = ${namespace} and project = (select name from closed) and project <> ''
        and retention = ${sql.lit(Retention.PROJECT)} and seq < (select unqueued_below from closed)
      order by seq desc limit ${pageEntries}
    ), queued as (
      insert into clean_up_entries as queue (namespace, id, look_at_ms) select ${namespace}, id, ${nowMs} from page
      on conflict (id, namespace) do update set look_at_ms = least(queue.look_at_ms, excluded.look_at_ms)
    )
    update closed_projects set unqueued_below = (select min(seq) from page having count(*) = ${pageEntries})
    where namespace = ${namespace} and name = (select name from closed)`.execute(db);
  return Number(numAffectedRows) > 0;
}

/**
 * The entries that could go along with these, children first, so that a deep lineage goes a page at a time and not a
 * level at a time. Each step judges the newest entry in view, whose children have all been judged, and brings its
 * parents into view only if it can go. One that falls out of view is queued when its child is removed.
 */
async function freedFrom(db: Db, namespace: string, starts: readonly Queued[]): Promise<Listed[]> {
  if (starts.length === 0) return [];
  const newestFirst = starts.toSorted((a, b) => b.seq - a.seq);
  const { rows } = await sql<Listed>`
    with recursive walk (ids, seqs, freed, total_bytes, id, task_id, bytes) as (
      select ${newestFirst.map(({ id }) => id)}::text[] collate "C", ${newestFirst.map(({ seq }) => seq)}::int8[],
        '{}'::text[] collate "C", 0, null::text collate "C", null::text collate "C", 0
      union all
      select in_view.ids, in_view.seqs, case when newest.id is null then freed else freed || newest.id end,
        total_bytes + coalesce(newest.bytes, 0), newest.id, newest.task_id, newest.bytes
      from walk
      left join lateral (
        select found.* from (select walk.ids[1] as id) first,
          ${lookUp(namespace, "first.id", sql`id, task_id, bytes, parent_ids, ${isDue} as due`)}
        where due and not ${hasChildBesides(namespace, sql`found.id`, sql`walk.freed`)} offset 0
      ) newest on true,
      lateral (
        select array_agg(id) as ids, array_agg(seq) as seqs from (
          select * from unnest(walk.ids[2:], walk.seqs[2:]) rest (id, seq)
          union
          select parent.id, seq from unnest(newest.parent_ids) parent (id),
            ${lookUp(namespace, "parent.id", sql`seq, ${isDue} as due`)}
          where due
          order by seq desc limit ${walkWidth}
        ) sorted
      ) in_view
      where walk.ids is not null and total_bytes < ${pageBytes}
    )
    select id, task_id, bytes from (select id, task_id, bytes from walk limit ${2 * pageEntries}) steps
    where id is not null limit ${pageEntries}`.execute(db);
  return rows;
}
