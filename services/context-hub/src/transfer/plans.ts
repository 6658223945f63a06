import { checkId, type Principal } from "@agent-reach/protocol";
import { type RawBuilder, sql } from "kysely";
import { type Db, nowMs } from "../tables.ts";

export interface Plan {
  number: number;
  planned_through_ms: number;
  last_at_ms: number;
}

/** How long a plan is kept after its last use. */
export const planIdleMs = 60 * 60_000;
const removalRows = 5_000;

const idle = sql`touched_at_ms < ${nowMs} - ${planIdleMs}::int8`;

function planOf({ namespace, identity }: Principal, id: string): RawBuilder<boolean> {
  checkId("the export's id", id);
  return sql`id = ${id} and namespace = ${namespace} and reader = ${identity}`;
}

/** It does nothing if the plan is there. `lastAtMs` is the time of the newest entry in its scope. */
export async function createPlan(db: Db, reader: Principal, id: string, lastAtMs: RawBuilder<unknown>): Promise<void> {
  await sql`
    insert into exports (id, namespace, reader, touched_at_ms, planned_through_ms, last_at_ms)
    select ${id}, ${reader.namespace}, ${reader.identity}, ${nowMs}, 0, coalesce(${lastAtMs}, 0)
    where not exists (select from exports where ${planOf(reader, id)})
    on conflict do nothing`.execute(db);
}

/** Nothing for one that has been idle too long, since its entries may be half removed. */
export async function touchPlan(db: Db, reader: Principal, id: string): Promise<Plan | undefined> {
  const { rows } = await sql<Plan>`
    update exports set touched_at_ms = ${nowMs} where ${planOf(reader, id)} and not ${idle}
    returning number, planned_through_ms, last_at_ms`.execute(db);
  return rows[0];
}

export async function endPlan(db: Db, reader: Principal, id: string): Promise<void> {
  await sql`update exports set touched_at_ms = 0 where ${planOf(reader, id)}`.execute(db);
}

/** Removes the plans that have ended or were abandoned. */
export async function removePlans(db: Db, signal: AbortSignal): Promise<void> {
  const { rows: plans } = await sql<Pick<Plan, "number">>`select number from exports where ${idle}`.execute(db);
  for (const { number } of plans) {
    for (let after: number | null = 0; after !== null; ) {
      if (signal.aborted) return;
      const { rows }: { rows: { last: number | null }[] } = await sql<{ last: number | null }>`
        with removed as (
          delete from export_entries where ctid = any(array(
            select ctid from export_entries where export_number = ${number} and seq > ${after}
            order by seq limit ${removalRows}
          )) returning seq
        ) select max(seq) as last from removed`.execute(db);
      after = rows[0]?.last ?? null;
    }
    // Another replica may have taken a page, and then stopped.
    await sql`
      delete from exports
      where number = ${number} and not exists (select from export_entries where export_number = ${number})`.execute(db);
  }
}
