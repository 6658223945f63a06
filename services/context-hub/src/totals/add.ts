import { totalNames } from "@agent-reach/protocol";
import type { AddTotalsRequest, TotalsChange, TotalsRow } from "@agent-reach/protocol/totals";
import { sql } from "kysely";
import { type Db, nowMs } from "../tables.ts";
import { floorTo, type Resolution } from "./resolutions.ts";
import { columnOf, runColumns, waitColumns } from "./tables.ts";

type Row = Record<string, string | number | boolean>;

const keyColumns = ["namespace", "whole", "resolution", "at_ms", "capability", "caller", "agent"];
const totalColumns = totalNames.map((name) => [name, columnOf(name)] as const);

/** One statement, which notes the request's number and adds its rows only if that is new. */
export async function addTotals(
  db: Db,
  resolutions: readonly Resolution[],
  { replica, sequence, changes }: AddTotalsRequest,
): Promise<void> {
  const rows = new Map<string, Row>();
  // Most buckets are empty in any one request, and a statement that names none of them is far quicker.
  const used = new Set<string>();
  for (const change of changes) {
    const { namespace, row: given } = change;
    if (!given) continue;
    const amounts = amountsOf(given, change);
    for (const [column] of amounts) used.add(column);
    for (const { id, widthMs } of amounts.length > 0 ? resolutions : []) {
      const at = floorTo(Number(given.atMs), widthMs);
      for (const values of [
        [namespace, false, id, at, given.capability, given.caller, given.agent],
        [namespace, true, id, at, "", "", ""],
      ]) {
        const key = JSON.stringify(values);
        const row = rows.get(key) ?? (Object.fromEntries(keyColumns.map((name, at) => [name, values[at]])) as Row);
        for (const [column, amount] of amounts) row[column] = ((row[column] as number | undefined) ?? 0) + amount;
        rows.set(key, row);
      }
    }
  }
  if (rows.size === 0) return;
  // Two routers add to the same rows at once, and in different orders they could deadlock.
  const ordered = [...rows.keys()].sort().map((key) => rows.get(key));
  const summed = [...used];
  const types = summed.map((column) => `${column} float8`).join();
  const additions = summed.map((it) => `${it} = coalesce(totals.${it} + excluded.${it}, totals.${it}, excluded.${it})`);
  await sql`
    with fresh as (
      insert into totals_senders values (${replica}, ${sequence}, ${nowMs})
      on conflict (replica) do update set sequence = excluded.sequence, heard_at_ms = excluded.heard_at_ms
      where totals_senders.sequence < excluded.sequence
      returning 1
    )
    insert into totals (${sql.raw([...keyColumns, ...summed].join())})
    select * from jsonb_to_recordset(${JSON.stringify(ordered)}::jsonb) as given (
      namespace text, whole bool, resolution int2, at_ms int8, capability text, caller text, agent text, ${sql.raw(types)}
    )
    where exists (select from fresh)
    on conflict (${sql.raw(keyColumns.join())}) do update set ${sql.raw(additions.join())}`.execute(db);
}

/** Those that are not 0, by column. */
function amountsOf(row: TotalsRow, { waitCounts, runCounts }: TotalsChange): (readonly [string, number])[] {
  const { inputTokens = 0, outputTokens = 0, cost = 0 } = row.usage ?? {};
  const sums = { ...row, inputTokens, outputTokens, cost };
  const inBuckets = (columns: string[], counts: number[]) =>
    columns.slice(0, counts.length).map((column, bucket) => [column, counts[bucket] as number] as const);
  return [
    ...totalColumns.map(([name, column]) => [column, Number(sums[name])] as const),
    ...inBuckets(waitColumns, waitCounts),
    ...inBuckets(runColumns, runCounts),
  ].filter(([, amount]) => amount > 0);
}
