import { checkId, type Principal, quote, ReachError } from "@agent-reach/protocol";
import type { GetEntryRequest } from "@agent-reach/protocol/context";
import { type RawBuilder, sql } from "kysely";
import { stringArray } from "../binary-array.ts";
import { type Db, inNamespaceByKey } from "../tables.ts";
import { readerOf } from "./lineage.ts";
import { lookUp } from "./look-up.ts";
import { type Entry, type EntryRow, entryColumns, toEntry } from "./row.ts";
import { canSee, hiddenFrom } from "./visibility.ts";

export function noSuchEntry(namespace: string, id: string, what: string = "context entry"): ReachError {
  return new ReachError(
    "NOT_FOUND",
    `the ${what} ${quote(id)} is not in the namespace ${quote(namespace)}; ` +
      "use the id that a write gave there, whole and not just its start, of an entry whose retention has not run out",
  );
}

/** The rows of those that exist, in the order of `ids`. */
export async function findEntries<Row>(
  db: Db,
  namespace: string,
  ids: readonly string[],
  columns: RawBuilder<unknown>,
): Promise<Row[]> {
  if (ids.length === 0) return [];
  const { rows } = await sql<Row>`
    select found.* from unnest(${stringArray("text", ids)}::text[]) with ordinality wanted (id, place),
      ${lookUp(namespace, "wanted.id", columns)}
    order by place`.execute(db);
  return rows;
}

export async function findEntry(db: Db, namespace: string, id: string, omitContent: boolean): Promise<EntryRow> {
  checkId("the entry's id", id);
  const { rows } = await sql<EntryRow>`
    select ${entryColumns(omitContent)} from context_entries
    where id = ${id} and ${inNamespaceByKey(namespace)}`.execute(db);
  if (!rows[0]) throw noSuchEntry(namespace, id);
  return rows[0];
}

export async function readEntry(db: Db, principal: Principal, request: GetEntryRequest): Promise<Entry> {
  const row = await findEntry(db, principal.namespace, request.id, request.omitContent);
  const reader = await readerOf(db, principal, [row]);
  if (!request.allowHidden && !canSee(reader, row)) throw hiddenFrom(reader, row.id);
  return toEntry(row, reader);
}
