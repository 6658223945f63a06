import { type RawBuilder, sql } from "kysely";
import { int8Array, stringArray } from "../binary-array.ts";
import { termsOf } from "../search/terms.ts";
import { failedWith } from "../sql-state.ts";
import { type Db, inNamespaceByKey, nowMs } from "../tables.ts";
import { blobsIn, excerptOf } from "./content.ts";
import type { Draft } from "./draft.ts";
import type { EntriesTable } from "./tables.ts";

export interface NewRow extends Draft, Pick<EntriesTable, "author" | "task_id" | "trace_id" | "tree"> {
  /** From its creation until it expires; 0 if it does not. */
  lifetimeMs: number;
  /** Given for an entry that comes from another mesh; otherwise it is created now, and whole. */
  createdAtMs?: number | undefined;
  erasedAtMs?: number | undefined;
}

/** More than a field's tag and length take in a message. */
const fieldOverheadBytes = 8;
const numbersBytes = 64;

/**
 * Stores all the rows, in order, or none. It gives the database's time, or nothing if an id is taken, or a parent or
 * a blob is gone.
 *
 * `removableParents` are the stored parents that clean-up could take. They are locked until the rows are committed, so
 * whoever removes an entry must lock it first, and only then, in a later statement, look for its children. The same holds
 * for the blobs that the rows name.
 */
export async function insertEntries(
  db: Db,
  namespace: string,
  rows: readonly NewRow[],
  removableParents: readonly string[],
): Promise<number | undefined> {
  const blobIds = new Map<NewRow, string[]>();
  for (const row of rows) {
    if (!row.reference) continue;
    blobIds.set(row, [...new Set(blobsIn(row).map(({ id }) => id))]);
    row.excerpt = await excerptOf(db, namespace, row);
  }
  const blobs = [...new Set([...blobIds.values()].flat())];
  const texts = (of: (row: NewRow) => string) => sql`unnest(${stringArray("text", rows.map(of))}::text[])`;
  // An array cannot hold arrays of different lengths. No name or id is empty, or holds a line break.
  const split = (joined: RawBuilder<unknown>) => sql`string_to_array(${joined}, chr(10))`;
  const lists = (of: (row: NewRow) => string[]) => split(texts((row) => of(row).join("\n")));
  const numbers = (of: (row: NewRow) => number) =>
    sql`unnest(${int8Array(rows.map((row) => BigInt(of(row))))}::int8[])`;
  // Most calls name no blob, and are spared these columns and the lock.
  const ifBlobs = (part: () => RawBuilder<unknown>) => (blobs.length > 0 ? part() : sql``);
  const heldBlobs = () => sql`and ${blobs.length} = (select count(*) from (
    select from blobs where namespace = ${namespace} and id = any(${blobs}) and whole for key share
  ) held)`;
  const blobColumns = () => sql`,
    nullif(${texts((row) => row.reference ?? "")}, '') as reference,
    nullif(${lists((row) => blobIds.get(row) ?? [])}, '{}') as blob_ids,
    nullif(${texts((row) => row.excerpt ?? "")}, '') as excerpt`;
  const blobColumnNames = ifBlobs(() => sql`, reference, blob_ids, excerpt`);
  const createdAt = sql`coalesce(nullif(given_at_ms, 0), ${nowMs})`;
  const statement = sql<{ count: number; now: number }>`
    with locked as (
      select from context_entries where id = any(${removableParents}) and ${inNamespaceByKey(namespace)} for key share
    ), written as (
      insert into context_entries (
        namespace, id, type, content, summary, tags, parent_ids, author, task_id, trace_id, project, retention, bytes,
        tree, terms, erased_at_ms, visible_to, created_at_ms, expires_at_ms ${blobColumnNames}
      )
      select ${namespace}, id, type, content, summary, tags, parent_ids, author, task_id, trace_id, project, retention,
        bytes, tree, terms::tsvector, nullif(erased_at_ms, 0), case when restricted = 1 then audience end,
        ${createdAt}, ${createdAt} + nullif(lifetime_ms, 0) ${blobColumnNames}
      from (
        select
          ${texts((row) => row.id)} as id,
          ${texts((row) => row.type)} as type,
          ${texts((row) => row.content)} as content,
          ${texts((row) => row.summary)} as summary,
          ${lists((row) => row.tags)} as tags,
          ${lists((row) => row.parent_ids)} as parent_ids,
          ${texts((row) => row.author)} as author,
          ${texts((row) => row.task_id)} as task_id,
          ${texts((row) => row.trace_id)} as trace_id,
          ${texts((row) => row.tree)} as tree,
          ${texts((row) => row.project)} as project,
          ${numbers((row) => row.retention)} as retention,
          ${numbers(bytesOf)} as bytes,
          ${texts(termsOf)} as terms,
          ${numbers((row) => row.erasedAtMs ?? 0)} as erased_at_ms,
          ${numbers((row) => Number(row.visible_to !== null))} as restricted,
          ${lists((row) => row.visible_to ?? [])} as audience,
          ${numbers((row) => row.createdAtMs ?? 0)} as given_at_ms,
          ${numbers((row) => row.lifetimeMs)} as lifetime_ms
          ${ifBlobs(blobColumns)}
      ) given
      where (select count(*) from locked) = ${removableParents.length} ${ifBlobs(heldBlobs)}
      returning 1
    )
    select count(*), ${nowMs} as now from written`;
  try {
    const [outcome] = (await statement.execute(db)).rows;
    return outcome?.count === rows.length ? outcome.now : undefined;
  } catch (error) {
    // Repeats are rare, and allowing for one here would cost every row a further lookup and log record.
    // Two writers that wait for each other's ids deadlock.
    if (failedWith(error, "uniqueViolation", "deadlock")) return undefined;
    throw error;
  }
}

function bytesOf(row: NewRow): number {
  const { id, type, content, summary, author, task_id, trace_id, project } = row;
  const texts = [
    id,
    type,
    content,
    row.reference ?? "",
    row.excerpt ?? "",
    summary,
    author,
    task_id,
    trace_id,
    project,
  ];
  return texts
    .concat(row.tags, row.parent_ids, row.visible_to ?? [])
    .reduce((sum, text) => sum + Buffer.byteLength(text) + fieldOverheadBytes, numbersBytes);
}
