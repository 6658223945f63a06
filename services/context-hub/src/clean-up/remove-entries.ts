import { ReachError } from "@agent-reach/protocol";
import type { RemoveEntriesRequest } from "@agent-reach/protocol/clean-up";
import { sql } from "kysely";
import { lookUp } from "../entries/look-up.ts";
import type { Hub } from "../hub.ts";
import { type Db, inNamespaceByKey, nowMs } from "../tables.ts";
import { cleaningAlone, hasChildBesides, isDue, nextLookAt } from "./due.ts";

interface Examined {
  id: string;
  parent_ids: string[];
  due: boolean;
  /** An entry outside the page is built on it. */
  pinned: boolean;
}

/** Gives the ids of those that it removed. */
export function removeEntries(hub: Hub, namespace: string, request: RemoveEntriesRequest): Promise<string[]> {
  const { unusedIds, heldIds, listedAtMs } = request;
  const ids = [...unusedIds, ...heldIds];
  return cleaningAlone(hub.db, namespace, async (db) => {
    const locked = await lock(db, namespace, unusedIds);
    // In a later statement than the lock, so that it sees every child whose writer had the parent's lock before.
    const { rows: newestFirst } = await sql<Examined>`
      select found.*, ${hasChildBesides(namespace, sql`found.id`, sql`${ids}::text[]`)} as pinned
      from unnest(${ids}::text[]) page (id), ${lookUp(namespace, "page.id", sql`id, seq, parent_ids, ${isDue} as due`)}
      order by seq desc`.execute(db);

    const [removed, postponed]: [Examined[], string[]] = [[], []];
    const parentsOfKept = new Set<string>();
    const settled = new Set(ids);
    for (const entry of newestFirst) {
      const pinned = entry.pinned || parentsOfKept.has(entry.id);
      if (entry.due && !pinned && locked.has(entry.id)) removed.push(entry);
      else for (const parent of entry.parent_ids) parentsOfKept.add(parent);
      if (entry.due && !pinned && !locked.has(entry.id)) postponed.push(entry.id);
    }
    for (const id of postponed) settled.delete(id);
    const removedIds = removed.map(({ id }) => id);

    await sql`delete from context_entries where id = any(${removedIds}) and ${inNamespaceByKey(namespace)}`.execute(db);
    await dequeue(db, namespace, [...settled], Number(listedAtMs));
    await postpone(db, namespace, postponed, hub.limits.cleanUpMs);
    const parents = new Set(removed.flatMap(({ parent_ids }) => parent_ids));
    for (const id of ids) parents.delete(id);
    await queueIfDue(db, namespace, [...parents]);
    await checkFresh(db, Number(listedAtMs), hub.limits.requestTimeoutMs);
    return removedIds;
  });
}

/** It passes over one that a writer has locked, which is about to have a child. Waiting for it could deadlock. */
async function lock(db: Db, namespace: string, ids: readonly string[]): Promise<Set<string>> {
  const { rows } = await sql<{ id: string }>`
    select id from context_entries where id = any(${ids}) and ${inNamespaceByKey(namespace)}
    for update skip locked`.execute(db);
  return new Set(rows.map(({ id }) => id));
}

/** An id may have been used again since it was listed, by an entry that waits for its own time. */
async function dequeue(db: Db, namespace: string, ids: readonly string[], listedAtMs: number): Promise<void> {
  await sql`
    delete from clean_up_entries queued where id = any(${ids}) and ${inNamespaceByKey(namespace)}
      and not exists (
        select from ${lookUp(namespace, "queued.id", sql`expires_at_ms`)} where expires_at_ms > ${listedAtMs}
      )`.execute(db);
}

async function postpone(db: Db, namespace: string, ids: readonly string[], roundMs: number): Promise<void> {
  if (ids.length === 0) return;
  await sql`
    insert into clean_up_entries as queued (namespace, id, look_at_ms, times_held)
    select ${namespace}, unnest(${ids}::text[]), ${nextLookAt(sql`0`, roundMs)}, 1
    on conflict (id, namespace) do update set times_held = queued.times_held + 1,
      look_at_ms = ${nextLookAt(sql`queued.times_held`, roundMs)}`.execute(db);
}

/** At the back of the queue, so that a parent of many is looked at again only after those that were due before. */
async function queueIfDue(db: Db, namespace: string, ids: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  await sql`
    insert into clean_up_entries (namespace, id, look_at_ms)
    select ${namespace}, parent.id, ${nowMs}
    from unnest(${ids}::text[]) parent (id), ${lookUp(namespace, "parent.id", sql`${isDue} as due`)}
    where due on conflict do nothing`.execute(db);
}

/** A router keeps tasks from taking up the unused entries for a limited time only. */
async function checkFresh(db: Db, listedAtMs: number, timeoutMs: number): Promise<void> {
  const { now } = await db.selectNoFrom(nowMs.as("now")).executeTakeFirstOrThrow();
  if (now - listedAtMs <= timeoutMs) return;
  const message = `the entries were listed ${now - listedAtMs} ms ago, and the limit is ${timeoutMs}; list them again`;
  throw new ReachError("TIMED_OUT", message);
}
