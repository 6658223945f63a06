import { setImmediate } from "node:timers/promises";
import { sql } from "kysely";
import { withLineage } from "../entries/lineage.ts";
import { lookUp } from "../entries/look-up.ts";
import { noSuchEntry } from "../entries/read.ts";
import type { Reader } from "../entries/scope.ts";
import { seenBy } from "../entries/visibility.ts";
import type { Db } from "../tables.ts";
import { matchedWords, relevanceAmong } from "./relevance.ts";

/** What is known of an entry that the reader may see, before any of its text is fetched. */
export interface Claim {
  id: string;
  seq: number;
  /** Its part of the prompt: goals, decisions, then `background`. */
  section: number;
  contentBytes: number;
  /** Links on the shortest path from the entry that was asked for. */
  distance: number;
  /** 0 if it has no word of the query. */
  relevance: number;
}

interface Link extends Pick<Claim, "id" | "seq" | "section" | "contentBytes"> {
  parents: string;
  seen: boolean;
  matched: string;
}

export const background = 2;
const linksPerTurn = 20_000;

/** Of a row. Where the JSON is in a blob, that blob is listed first. None of this reads a long value. */
const contentBytes = sql`
  octet_length(content) + coalesce(octet_length(reference), 0) + case when excerpt is null then 0 else (
    select size from blobs where blobs.namespace = context_entries.namespace and blobs.id = blob_ids[1] and whole
  ) end`;

/** The claims of an entry and its ancestors, strongest first. A hidden entry has none, and only joins the others. */
export async function readClaims(
  db: Db,
  reader: Reader,
  id: string,
  query: string,
): Promise<{ claims: Claim[]; hasHiddenLinks: boolean }> {
  const { namespace } = reader;
  // The parents come as one string, because the driver would parse a million of them in a single turn.
  const columns = sql`
    id, seq, array_to_string(parent_ids, ' ') as parents, ${seenBy(reader)} as seen, ${matchedWords(query)} as matched,
    case type when 'task_goal' then 0 when 'decision' then 1 else ${sql.lit(background)} end as section,
    ${contentBytes} as "contentBytes"`;
  const { rows: links } = await sql<Link>`
    ${withLineage(namespace, id)}
    select found.* from lineage, ${lookUp(namespace, "lineage.id", columns)} order by seq desc`.execute(db);
  if (links.length === 0) throw noSuchEntry(namespace, id);

  const distances = await distancesIn(links);
  const seen = links.filter((link) => link.seen);
  const relevanceOf = relevanceAmong(seen.map((link) => link.matched));
  const claims = seen.map(({ id, seq, section, contentBytes, matched }) => {
    return { id, seq, section, contentBytes, distance: distances.get(id) ?? 0, relevance: relevanceOf(matched) };
  });
  return { claims: claims.sort(strongerFirst), hasHiddenLinks: seen.length < links.length };
}

/** Newest first, so each entry comes after all its children, and its distance is final by then. */
async function distancesIn(links: readonly Link[]): Promise<Map<string, number>> {
  const distances = new Map<string, number>();
  let walked = 0;
  for (const link of links) {
    const next = (distances.get(link.id) ?? 0) + 1;
    const parents = link.parents.split(" ");
    for (const parent of parents) if (next < (distances.get(parent) ?? next + 1)) distances.set(parent, next);
    walked += parents.length;
    if (walked >= linksPerTurn) walked = await setImmediate(0);
  }
  return distances;
}

function strongerFirst(a: Claim, b: Claim): number {
  const askedFor = Number(b.distance === 0) - Number(a.distance === 0);
  return a.section - b.section || askedFor || b.relevance - a.relevance || a.distance - b.distance || b.seq - a.seq;
}
