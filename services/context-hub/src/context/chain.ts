import { checkId, frameBytes, splitBatch } from "@agent-reach/protocol";
import { type RawBuilder, sql } from "kysely";
import type { Db } from "../tables.ts";
import { type Entry, type EntryRow, noSuchEntry, toEntry } from "./entries.ts";

interface Link {
  id: string;
  bytes: number;
  /** Set for as many of the oldest as fill one frame. */
  entry: EntryRow | null;
}

/**
 * An entry and its ancestors, oldest first, a frame at a time. One query walks the lineage and brings the first frame.
 * The rest is read as the client takes it, so only ids are held, and a slow client holds no connection.
 */
export async function* readChain(db: Db, namespace: string, id: string): AsyncIterable<Entry[]> {
  checkId("the entry's id", id);
  // `union` visits an entry once however many paths lead to it. A subquery, unlike a join, is always one lookup by
  // key: the planner cannot know a lineage's depth, and might otherwise scan the table at every level.
  const { rows: links } = await sql<Link>`
    with recursive lineage (id) as (
      select ${id}::text collate "C"
      union
      select unnest((select parent_ids from context_entries where namespace = ${namespace} and id = lineage.id))
      from lineage
    )
    select found.id, bytes,
      case when sum(bytes) over (order by seq) <= ${frameBytes} then to_json(found) end as entry
    from lineage, ${lookup(namespace, "lineage.id")}
    order by seq`.execute(db);
  if (links.length === 0) throw noSuchEntry(namespace, id);

  const first = links.flatMap(({ entry }) => (entry ? [toEntry(entry)] : []));
  if (first.length > 0) yield first;
  for (const frame of splitBatch(links.slice(first.length), (link) => link.bytes, frameBytes)) {
    const { rows } = await sql<EntryRow>`
      select found.* from unnest(${frame.map((link) => link.id)}::text[]) wanted, ${lookup(namespace, "wanted")}
      order by seq`.execute(db);
    yield rows.map(toEntry);
  }
}

function lookup(namespace: string, idColumn: string): RawBuilder<unknown> {
  return sql`lateral (select * from context_entries where namespace = ${namespace} and id = ${sql.ref(idColumn)} limit 1) found`;
}
