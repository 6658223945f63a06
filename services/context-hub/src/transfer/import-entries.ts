import { demandInProject, type Principal, quote, ReachError } from "@agent-reach/protocol";
import { Retention } from "@agent-reach/protocol/context";
import { type ImportEntriesRequest, ImportOutcome } from "@agent-reach/protocol/transfer";
import { sql } from "kysely";
import { findBlobs, refusalOf } from "../blobs/read.ts";
import { blobsIn } from "../entries/content.ts";
import { insertEntries, type NewRow } from "../entries/insert.ts";
import { findEntries, noSuchEntry } from "../entries/read.ts";
import { inScope, type Placed } from "../entries/scope.ts";
import { hiddenFrom } from "../entries/visibility.ts";
import type { Hub } from "../hub.ts";
import { closedAmong, projectClosed } from "../projects/closed.ts";
import { type Db, inNamespaceByKey, nowMs } from "../tables.ts";
import { judgeAgainst, nobody, type Stored, storedColumns, toRow } from "./imported-entry.ts";
import { judgeEach, Overtaken } from "./importing.ts";

const storing: readonly ImportOutcome[] = [ImportOutcome.ADDED, ImportOutcome.FILLED, ImportOutcome.ERASED];

/** One round. */
export async function importEntries(
  { db, limits }: Hub,
  importer: Principal,
  { entries, checkOnly }: ImportEntriesRequest,
): Promise<ImportOutcome[]> {
  const { namespace } = importer;
  const rows = judgeEach(entries, (entry) => toRow(entry, limits));
  const ids = rows.map(({ id }) => id);
  const found = await findEntries<Stored>(db, namespace, ids, storedColumns);
  const stored = new Map(found.map((row) => [row.id, row]));
  const bound = rows.filter(({ retention }) => retention === Retention.PROJECT).map(({ project }) => project);
  const closed = await closedAmong(db, namespace, bound);
  const given = new Set<string>();
  const outcomes = judgeEach(rows, (row) => {
    if (given.has(row.id)) {
      throw new ReachError("INVALID_ARGUMENT", `the entry ${quote(row.id)} is given twice; give each once`);
    }
    given.add(row.id);
    if (row.author !== nobody) demandInProject(importer, "admin", row.project);
    const there = stored.get(row.id);
    const outcome = there ? judgeAgainst(there, row, importer) : ImportOutcome.ADDED;
    const isNew = outcome === ImportOutcome.ADDED || outcome === ImportOutcome.FILLED;
    if (isNew && row.retention === Retention.PROJECT && closed.has(row.project)) throw projectClosed(row.project);
    return outcome;
  });
  if (checkOnly) return outcomes;

  const written = new Set(rows.filter((_, index) => storing.includes(outcomes[index] as ImportOutcome)));
  const parents = await checkReferences(db, importer, rows, written);
  await db.transaction().execute(async (transaction) => {
    const replaced = [...written].flatMap(({ id }) => stored.get(id) ?? []);
    await store(transaction, namespace, [...written], parents, replaced);
    // An entry whose time has run out may be here for a child in a later call, and must not go before that comes.
    await sql`
      update clean_up_entries set look_at_ms = greatest(look_at_ms, ${nowMs} + ${limits.blobGraceMs}::int8)
      where id = any(${ids}) and ${inNamespaceByKey(namespace)}`.execute(transaction);
  });
  return outcomes;
}

/** Refuses a row to be `written` that lacks a parent or a blob. It gives the parents that are not written with it. */
async function checkReferences(
  db: Db,
  importer: Principal,
  rows: readonly NewRow[],
  written: ReadonlySet<NewRow>,
): Promise<string[]> {
  const { namespace } = importer;
  const outer = new Set([...written].flatMap((row) => row.parent_ids));
  for (const { id } of written) outer.delete(id);
  const found = await findEntries<Placed & { author: string }>(
    db,
    namespace,
    [...outer],
    sql`id, project, tree, author`,
  );
  const present = new Set(found.map(({ id }) => id));
  const closedOff = new Set(
    found.filter((one) => one.author !== nobody && !inScope(importer, one)).map(({ id }) => id),
  );
  const blobIds = [...written].flatMap((row) => blobsIn(row).map(({ id }) => id));
  const blobSizes = await findBlobs(db, namespace, blobIds);
  judgeEach(rows, (row) => {
    if (!written.has(row)) return;
    const missing = row.parent_ids.find((id) => !present.has(id));
    const refusal = missing
      ? noSuchEntry(namespace, missing, "parent entry")
      : refusalOf(namespace, blobsIn(row), blobSizes);
    if (refusal) throw refusal;
    const hidden = row.parent_ids.find((id) => closedOff.has(id));
    if (hidden) throw hiddenFrom(importer, hidden, "parent entry");
    present.add(row.id);
  });
  return [...outer];
}

/** A row that replaces another takes its `seq`, and so stays before the children that it already has. */
async function store(db: Db, namespace: string, rows: NewRow[], parents: string[], replaced: Stored[]): Promise<void> {
  if (rows.length === 0) return;
  const ids = replaced.map(({ id }) => id);
  const remove = sql`
    delete from context_entries where id = any(${ids}) and ${inNamespaceByKey(namespace)}`;
  const before = new Map(replaced.map((row) => [row.id, row]));
  if (ids.length > 0) {
    const removed = await sql<Stored>`${remove} returning id, seq, author, erased_at_ms`.execute(db);
    const asJudged = removed.rows.filter(({ id, seq, author, erased_at_ms }) => {
      const judged = before.get(id);
      return seq === judged?.seq && author === judged.author && erased_at_ms === null;
    });
    if (asJudged.length < ids.length) throw new Overtaken();
  }
  if ((await insertEntries(db, namespace, rows, parents)) === undefined) throw new Overtaken();
  if (ids.length === 0) return;
  // An identity column can be given a value by an insert, but not by an update.
  const seqs = JSON.stringify(Object.fromEntries(replaced.map(({ id, seq }) => [id, { seq }])));
  await sql`
    with moved as (${remove} returning context_entries as entry)
    insert into context_entries overriding system value
    select placed.* from moved, jsonb_populate_record(entry, ${seqs}::jsonb -> (entry).id) placed`.execute(db);
}
