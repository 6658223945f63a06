import { type RawBuilder, sql } from "kysely";
import type { Db } from "./tables.ts";

/** Few enough that a writer never waits long behind one page. */
export const expiryPageRows = 2_000;

interface Doomed {
  table: string;
  where: RawBuilder<unknown>;
  /** What an index that serves `where` is ordered by. */
  orderBy: RawBuilder<unknown>;
}

/** Until none is left or `signal` aborts. Replicas that do so at once take different rows. */
export async function removeInPages(db: Db, { table, where, orderBy }: Doomed, signal: AbortSignal): Promise<void> {
  for (let removed = expiryPageRows; removed === expiryPageRows && !signal.aborted; ) {
    const { numAffectedRows } = await sql`
      delete from ${sql.table(table)} where ctid = any(array(
        select ctid from ${sql.table(table)} where ${where}
        order by ${orderBy} limit ${expiryPageRows} for update skip locked
      ))`.execute(db);
    removed = Number(numAffectedRows);
  }
}
