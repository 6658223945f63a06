import { sql } from "kysely";
import { expiryPageRows } from "../history/expiry.ts";
import { type Db, nowMs } from "../tables.ts";
import { day, type Resolution } from "./resolutions.ts";

/** A router that repeats a request after a longer outage than this has it counted twice. */
const senderMs = 30 * day;

/** Removes each row once all of its time is older than its resolution is kept. Replicas take different rows. */
export async function expireTotals(db: Db, resolutions: readonly Resolution[], signal: AbortSignal): Promise<void> {
  for (const { id, widthMs, keptMs } of resolutions) {
    for (let removed = expiryPageRows; removed === expiryPageRows; ) {
      if (signal.aborted) return;
      const { numAffectedRows } = await sql`
        delete from totals where ctid = any(array(
          select ctid from totals where resolution = ${id} and at_ms + 0 < ${nowMs} - ${keptMs + widthMs}::int8
          order by at_ms + 0 limit ${expiryPageRows} for update skip locked
        ))`.execute(db);
      removed = Number(numAffectedRows);
    }
  }
  await sql`delete from totals_senders where heard_at_ms < ${nowMs} - ${senderMs}::int8`.execute(db);
}
