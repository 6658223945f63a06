import { checkId, frameBytes, splitBatch } from "@agent-reach/protocol";
import { sql } from "kysely";
import { type Db, inNamespaceByKey } from "../tables.ts";
import { withLineage } from "./lineage.ts";
import { lookUp } from "./look-up.ts";
import { findEntries, noSuchEntry } from "./read.ts";
import { bytesColumn, type Entry, type EntryRow, entryColumns, toEntry } from "./row.ts";
import type { Reader } from "./scope.ts";
import { seenBy } from "./visibility.ts";

interface Walk {
  id: string;
  omitContent: boolean;
}

export interface Link {
  id: string;
  bytes: number;
}

/**
 * An entry and its ancestors, oldest first, a frame at a time. One query walks the lineage and brings the first frame.
 * The rest is read as the client takes it, so only ids are held, and a slow client holds no connection.
 */
export async function* readChain(db: Db, reader: Reader, { id, omitContent }: Walk): AsyncIterable<Entry[]> {
  checkId("the entry's id", id);
  const { namespace } = reader;
  const { rows: links } = await sql<Link & { entry: EntryRow | null }>`
    ${withLineage(namespace, id)}
    select found.id, bytes,
      case when sum(bytes) over (order by seq) <= ${frameBytes} then to_json(found) end as entry
    from lineage, ${lookUp(namespace, "lineage.id", sql`seq, ${bytesColumn(omitContent)}, ${entryColumns(omitContent)}`)}
    order by seq`.execute(db);
  if (links.length === 0) throw noSuchEntry(namespace, id);

  const first = links.flatMap(({ entry }) => (entry ? [toEntry(entry, reader)] : []));
  if (first.length > 0) yield first;
  yield* readFrames(db, reader, links.slice(first.length), omitContent);
}

/** All that builds on an entry, oldest first, a frame at a time. */
export async function* readDescendants(db: Db, reader: Reader, { id, omitContent }: Walk): AsyncIterable<Entry[]> {
  checkId("the entry's id", id);
  const { namespace } = reader;
  // `offset 0` keeps the subquery one lookup in the index of parents for each entry.
  const { rows: links } = await sql<Link & { seen: boolean; parent_ids: string[] }>`
    with recursive offspring (id) as (
      select ${id}::text collate "C"
      union
      select child.id from offspring, lateral (
        select id from context_entries where parent_ids @> array[offspring.id] and ${inNamespaceByKey(namespace)} offset 0
      ) child
    )
    select found.* from offspring,
      ${lookUp(namespace, "offspring.id", sql`id, seq, ${bytesColumn(omitContent)}, parent_ids, ${seenBy(reader)} as seen`)}
    order by seq desc`.execute(db);
  if (links.length === 0) throw noSuchEntry(namespace, id);

  // That a hidden entry exists is told only where one that the reader can see already names it.
  const named = new Set<string>();
  const shown = links.filter((link) => {
    if (link.id === id || !(link.seen || named.has(link.id))) return false;
    for (const parent of link.parent_ids) named.add(parent);
    return true;
  });
  yield* readFrames(db, reader, shown.reverse(), omitContent);
}

/** The entries, in this order, in runs that fit a message. */
async function* readFrames(
  db: Db,
  reader: Reader,
  links: readonly Link[],
  omitContent: boolean,
): AsyncIterable<Entry[]> {
  for (const frame of splitBatch(links, (link) => link.bytes, frameBytes)) {
    const ids = frame.map((link) => link.id);
    const rows = await findEntries<EntryRow>(db, reader.namespace, ids, entryColumns(omitContent));
    yield rows.map((row) => toEntry(row, reader));
  }
}
