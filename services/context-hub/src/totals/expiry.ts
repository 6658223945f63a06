import { sql } from "kysely";
import { removeInPages } from "../remove-in-pages.ts";
import { type Db, nowMs } from "../tables.ts";
import { day, type Resolution } from "./resolutions.ts";

/** A router that repeats a request after a longer outage than this has it counted twice. */
const senderMs = 30 * day;

/** Removes each row once all of its time is older than its resolution is kept. */
export async function expireTotals(db: Db, resolutions: readonly Resolution[], signal: AbortSignal): Promise<void> {
  for (const { id, widthMs, keptMs } of resolutions) {
    const where = sql`resolution = ${id} and at_ms + 0 < ${nowMs} - ${keptMs + widthMs}::int8`;
    await removeInPages(db, { table: "totals", where, orderBy: sql`at_ms + 0` }, signal);
    if (signal.aborted) return;
  }
  await sql`delete from totals_senders where heard_at_ms < ${nowMs} - ${senderMs}::int8`.execute(db);
}
