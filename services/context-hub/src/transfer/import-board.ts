import { createHash } from "node:crypto";
import {
  checkName,
  demandInProject,
  type Limits,
  type Principal,
  parsePayload,
  quote,
  ReachError,
} from "@agent-reach/protocol";
import type { BoardChange } from "@agent-reach/protocol/board";
import { type ImportBoardChangesRequest, ImportOutcome } from "@agent-reach/protocol/transfer";
import { sql } from "kysely";
import { type BoardName, boardNamed, type ChangeRow, checkCounter, onBoard } from "../board/change.ts";
import { readRevision } from "../board/read.ts";
import type { Hub } from "../hub.ts";
import { closedAmong, projectClosed } from "../projects/closed.ts";
import type { Db } from "../tables.ts";
import { checkOrigin, checkTime, judgeEach, Overtaken } from "./importing.ts";

const compared = ["key", "version", "value", "author", "task_id", "trace_id", "changed_at_ms"] as const;

/** One round. A board takes the changes only if, as far as both go, its history and theirs are the same. */
export async function importBoardChanges(
  { db, limits }: Hub,
  importer: Principal,
  { project, changes, checkOnly }: ImportBoardChangesRequest,
): Promise<ImportOutcome[]> {
  const { namespace } = importer;
  const board = boardNamed(namespace, project);
  demandInProject(importer, "admin", project);
  const rows = judgeEach(changes, (change) => toRow(change, limits));
  const first = rows[0]?.revision ?? 0;
  const revision = await readRevision(db, board);
  // With a digest in place of each value, which may be far larger than what it is compared with.
  const { rows: stored } = await sql<ChangeRow>`
    select key, version, author, task_id, trace_id, changed_at_ms, encode(sha256(convert_to(value, 'UTF8')), 'hex') as value
    from board_changes where ${onBoard(board)} and revision between ${first} and ${Math.min(revision, first + rows.length - 1)}
    order by revision`.execute(db);
  const closed = (await closedAmong(db, namespace, [project])).size > 0;
  const start = Math.max(1, checkOnly ? first : Math.min(first, revision + 1));
  const outcomes = judgeEach(rows, (row, index) => {
    if (row.revision !== start + index)
      throw outOfTurn(`the board ${quote(project)}`, "revision", row.revision, start + index);
    const there = stored[index];
    if (!there && closed) throw projectClosed(project);
    if (!there) return ImportOutcome.ADDED;
    const given = { ...row, value: row.value && createHash("sha256").update(row.value).digest("hex") };
    if (compared.every((field) => there[field] === given[field])) return ImportOutcome.UNCHANGED;
    throw new ReachError(
      "VERSION_CONFLICT",
      `the board ${quote(project)} in the namespace ${quote(namespace)} has a history of its own, with another change ` +
        `(of ${quote(there.key)}) as revision ${row.revision}; boards are not merged, so import into another namespace`,
    );
  });
  if (!checkOnly && stored.length < rows.length) {
    await db.transaction().execute((transaction) => append(transaction, board, revision, rows));
  }
  return outcomes;
}

function toRow(change: BoardChange, { maxInlinePayloadBytes }: Limits): ChangeRow {
  const { key, valueJson: value = null } = change;
  checkName("the board's key", key);
  if (value !== null) parsePayload(`the value of ${quote(key)}`, value, maxInlinePayloadBytes, "INVALID_ARGUMENT");
  return {
    ...checkOrigin(change),
    key,
    value,
    version: checkCounter("the version", change.version),
    revision: checkCounter("the revision", change.revision),
    changed_at_ms: checkTime("the change's time", change.changedAtMs),
  };
}

/** Stores those of `rows` that come after `revision`, if that is still the board's. */
async function append(db: Db, board: BoardName, revision: number, rows: ChangeRow[]): Promise<void> {
  const added = rows.filter((row) => row.revision > revision);
  const latest = new Map(added.map((row) => [row.key, row]));
  // Keys are locked in one order, so that two imports cannot deadlock. Here each keeps the version that it had.
  const keys = await db
    .insertInto("board_keys")
    .values([...latest.keys()].sort().map((key) => ({ ...board, key, version: 0, deleted: true })))
    .onConflict((conflict) => conflict.columns(["namespace", "project", "key"]).doUpdateSet({ deleted: true }))
    .returning(["id", "key", "version"])
    .execute();
  const revised = await sql`
    insert into boards as known (namespace, project, revision)
    values (${board.namespace}, ${board.project}, ${revision + added.length})
    on conflict (namespace, project) do update set revision = excluded.revision where known.revision = ${revision}
    returning 1`.execute(db);
  if (revised.rows.length === 0) throw new Overtaken();

  const known = new Map(keys.map((row) => [row.key, row]));
  const changes = judgeEach(rows, (row) => {
    const key = row.revision > revision && known.get(row.key);
    if (!key) return [];
    if (row.version !== ++key.version)
      throw outOfTurn(`the key ${quote(row.key)}`, "version", row.version, key.version);
    return { ...board, ...row, key_id: key.id };
  });
  await db.insertInto("board_changes").values(changes.flat()).execute();
  await db
    .insertInto("board_keys")
    .values(
      [...latest.values()].map(({ key, version, value }) => ({ ...board, key, version, deleted: value === null })),
    )
    .onConflict((conflict) =>
      conflict
        .columns(["namespace", "project", "key"])
        .doUpdateSet({ version: sql`excluded.version`, deleted: sql`excluded.deleted` }),
    )
    .execute();
}

function outOfTurn(what: string, counter: string, given: number, expected: number): ReachError {
  const message = `${what} is given ${counter} ${given} where ${expected} is next; give every change, in order`;
  return new ReachError("INVALID_ARGUMENT", message);
}
