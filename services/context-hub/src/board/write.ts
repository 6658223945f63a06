import { checkId, checkName, type Principal, parsePayload, quote, ReachError } from "@agent-reach/protocol";
import type { WriteBoardRequest } from "@agent-reach/protocol/board";
import { sql } from "kysely";
import type { Hub } from "../hub.ts";
import { closedAmong, projectClosed } from "../projects/closed.ts";
import { failedWith } from "../sql-state.ts";
import type { Db } from "../tables.ts";
import { type BoardName, type ChangeRow, checkCounter, factColumns, onBoard } from "./change.ts";

interface Write {
  board: BoardName;
  key: string;
  /** Null for a delete. */
  value: string | null;
  ifVersion: number | undefined;
  writeId: string | null;
}

/** Gives the change without its value, or nothing if there was no value to delete. */
export async function writeBoard(
  { db, limits }: Hub,
  writer: Principal,
  board: BoardName,
  request: WriteBoardRequest,
): Promise<ChangeRow | undefined> {
  const write = checkWrite(board, request, limits.maxInlinePayloadBytes);
  if (writer.attempt?.traceId) checkId("metadata reach-trace", writer.attempt.traceId);
  // It goes round again only if what stood in the way has gone by the time that it is looked for.
  for (;;) {
    const closed = (await closedAmong(db, board.namespace, [board.project])).size > 0;
    const change = (closed ? undefined : await apply(db, writer, write)) ?? (await findRepeated(db, write));
    if (change) return change;
    if (closed) throw projectClosed(board.project);

    const { key, ifVersion, value } = write;
    const known = db.selectFrom("board_keys").select(["version", "deleted"]).where(onBoard(board));
    const { version = 0, deleted = true } = (await known.where("key", "=", key).executeTakeFirst()) ?? {};
    if (ifVersion !== undefined && ifVersion !== version && !(ifVersion === 0 && deleted)) {
      throw staleVersion(write, version, deleted);
    }
    if (value === null && deleted) return undefined;
  }
}

function checkWrite(board: BoardName, { key, action, ifVersion, writeId }: WriteBoardRequest, maxBytes: number): Write {
  checkName("the board's key", key);
  if (writeId !== "") checkId("the write's id", writeId);
  if (action.case === "valueJson")
    parsePayload(`the value of ${quote(key)}`, action.value, maxBytes, "INVALID_ARGUMENT");
  else if (!action.value) {
    throw new ReachError("INVALID_ARGUMENT", `the write of ${quote(key)} has no action; set value_json, or delete`);
  }
  return {
    board,
    key,
    value: action.case === "valueJson" ? action.value : null,
    ifVersion: ifVersion === undefined ? undefined : checkCounter("the expected version", ifVersion),
    writeId: writeId || null,
  };
}

/**
 * Gives nothing if the write's condition fails or its id is taken. It is one statement, so no lock waits on a round
 * trip. `on conflict` judges the row as it is once locked, not as the statement first saw it.
 */
async function apply(db: Db, { identity, attempt }: Principal, write: Write): Promise<ChangeRow | undefined> {
  const { board, key, value, ifVersion, writeId } = write;
  const { namespace, project } = board;
  const deletes = value === null;
  const mayCreate = !deletes && !ifVersion;
  const expected =
    ifVersion === undefined ? sql`true` : ifVersion === 0 ? sql`known.deleted` : sql`known.version = ${ifVersion}`;
  const statement = sql<ChangeRow>`
    with versioned as (
      insert into board_keys as known (namespace, project, key, version, deleted)
      select ${namespace}, ${project}, ${key}, 1, ${deletes}
      where ${mayCreate} or exists (select from board_keys where ${onBoard(board)} and key = ${key})
      on conflict (namespace, project, key) do update set version = known.version + 1, deleted = excluded.deleted
      where ${expected} and not (known.deleted and excluded.deleted)
      returning id, version
    ), revised as (
      insert into boards as known (namespace, project, revision) select ${namespace}, ${project}, 1 from versioned
      on conflict (namespace, project) do update set revision = known.revision + 1
      returning revision, (extract(epoch from clock_timestamp()) * 1000)::int8 as at_ms
    )
    insert into board_changes
      (namespace, project, revision, key_id, key, version, value, author, task_id, trace_id, changed_at_ms, write_id)
    select ${namespace}, ${project}, revision, id, ${key}, version, ${value}, ${identity}, ${attempt?.taskId ?? ""},
      ${attempt?.traceId ?? ""}, at_ms, ${writeId}
    from versioned, revised
    returning ${factColumns}`;
  try {
    return (await statement.execute(db)).rows[0];
  } catch (error) {
    const { constraint } = error as { constraint?: string };
    if (failedWith(error, "uniqueViolation") && constraint === "board_changes_once") return undefined;
    throw error;
  }
}

async function findRepeated(db: Db, { board, key, value, writeId }: Write): Promise<ChangeRow | undefined> {
  if (writeId === null) return undefined;
  // `+ 0` keeps the planner from reading the key's whole history instead.
  const { rows } = await sql<ChangeRow & { same: boolean }>`
    select ${factColumns}, value is not distinct from ${value} as same from board_changes
    where write_id = ${writeId} and key_id + 0 = (select id from board_keys where ${onBoard(board)} and key = ${key})
  `.execute(db);
  const [first] = rows;
  if (first && !first.same) {
    const message = `the write ${quote(writeId)} has already made another change to ${quote(key)}; give each write a new id`;
    throw new ReachError("IDEMPOTENCY_CONFLICT", message);
  }
  return first;
}

function staleVersion({ board, key, ifVersion }: Write, version: number, deleted: boolean): ReachError {
  const gone = version === 0 ? "was never set" : `was deleted by version ${version}`;
  const state = deleted ? `${gone}, so it counts as version 0` : `is at version ${version}`;
  return new ReachError(
    "VERSION_CONFLICT",
    `the key ${quote(key)} on the board ${quote(board.project)} ${state}, not ${ifVersion}; ` +
      "nothing was stored, so get it again and decide anew",
  );
}
