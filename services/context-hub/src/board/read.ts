import { frameBytes, quote, ReachError } from "@agent-reach/protocol";
import { type RawBuilder, sql } from "kysely";
import type { Db } from "../tables.ts";
import { type BoardName, type ChangeRow, changeColumns, onBoard } from "./change.ts";

const maxPartRows = 1_000;
/** More than a change takes in a message besides its value. */
const factsBytes = 768;

/** The first of the rows that `candidates` selects which fit a message. The others' values are never fetched. */
async function readPart(
  db: Db,
  candidates: RawBuilder<unknown>,
  order: RawBuilder<unknown>,
  limit: number = maxPartRows,
): Promise<{ rows: ChangeRow[]; more: boolean }> {
  const { rows } = await sql<ChangeRow & { found: number }>`
    select ${changeColumns}, found from (
      select *, count(*) over () as found, sum(coalesce(octet_length(value), 0) + ${factsBytes}) over (
        order by ${order} rows between unbounded preceding and 1 preceding
      ) as bytes_before
      from (${candidates} order by ${order} limit ${limit + 1}) candidate
    ) sized
    where coalesce(bytes_before, 0) < ${frameBytes}
    order by ${order} limit ${limit}`.execute(db);
  return { rows, more: rows.length < (rows[0]?.found ?? 0) };
}

/** 0 for a board that was never written. It fails if that is less than `reached`. */
export async function readRevision(db: Db, board: BoardName, reached: number = 0): Promise<number> {
  const row = await db.selectFrom("boards").select("revision").where(onBoard(board)).executeTakeFirst();
  const revision = row?.revision ?? 0;
  if (revision < reached) {
    throw new ReachError(
      "NOT_FOUND",
      `the board ${quote(board.project)} is at revision ${revision}, and has none numbered ${reached}; ` +
        "if that came from another mesh, or from data that is lost, start again from the current values",
    );
  }
  return revision;
}

export async function readValue(db: Db, board: BoardName, key: string): Promise<ChangeRow | undefined> {
  const { rows } = await sql<ChangeRow>`
    select ${changeColumns} from board_changes
    where (key_id, version) = (select id, version from board_keys where ${onBoard(board)} and key = ${key} and not deleted)
  `.execute(db);
  return rows[0];
}

/** The values as they stood at `revision`, so that parts which are read at different times agree. */
export function readValues(db: Db, board: BoardName, revision: number, afterKey: string): ReturnType<typeof readPart> {
  const candidates = sql`
    select known.key, latest.* from board_keys known, lateral (
      select version, revision, value, author, task_id, trace_id, changed_at_ms from board_changes
      where key_id = known.id and revision + 0 <= ${revision} order by version desc limit 1
    ) latest
    where ${onBoard(board)} and known.key > ${afterKey} and value is not null`;
  return readPart(db, candidates, sql`key`);
}

/** 0 sets no bound, for `beforeVersion` as for `limit`. */
export function readHistory(
  db: Db,
  board: BoardName,
  key: string,
  beforeVersion: number,
  limit: number,
): ReturnType<typeof readPart> {
  const candidates = sql`
    select ${changeColumns} from board_changes
    where key_id = (select id from board_keys where ${onBoard(board)} and key = ${key})
      and version < ${beforeVersion || Number.MAX_SAFE_INTEGER}`;
  return readPart(db, candidates, sql`version desc`, Math.min(limit || maxPartRows, maxPartRows));
}

/** The next changes after revision `after`, as far as `through`. */
export async function readChanges(db: Db, board: BoardName, after: number, through: number): Promise<ChangeRow[]> {
  const candidates = sql`
    select ${changeColumns} from board_changes
    where ${onBoard(board)} and revision > ${after} and revision <= ${Math.min(through, after + maxPartRows)}`;
  return (await readPart(db, candidates, sql`revision`)).rows;
}
