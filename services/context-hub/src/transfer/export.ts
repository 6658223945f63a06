import {
  checkId,
  checkName,
  demandInProject,
  frameBytes,
  type Principal,
  quote,
  ReachError,
  splitBatch,
} from "@agent-reach/protocol";
import type { ListBoardsRequest, PlanExportRequest, ReadExportRequest } from "@agent-reach/protocol/transfer";
import { type RawBuilder, sql } from "kysely";
import type { Link } from "../entries/chain.ts";
import { lookUp } from "../entries/look-up.ts";
import { findEntries, noSuchEntry } from "../entries/read.ts";
import { type Entry, type EntryRow, entryColumns, toEntry } from "../entries/row.ts";
import { hiddenFrom, seenBy } from "../entries/visibility.ts";
import { knownProject } from "../projects/known.ts";
import type { Db } from "../tables.ts";
import { createPlan, touchPlan } from "./plans.ts";

const maxGivenIds = 1_000;
/** About this many entries join a plan in one step. */
export const stepEntries = 2_000;
const partRows = 1_000;

/**
 * One step; it gives whether that was the last. Entries join a plan together with all their ancestors, in one
 * statement, so whatever is written meanwhile, and in whatever order it commits, none is ever without a parent.
 */
export async function planExport(db: Db, reader: Principal, request: PlanExportRequest): Promise<boolean> {
  const { exportId, project, ids } = request;
  const { namespace } = reader;
  await checkScope(db, reader, request);
  const inScope = sql`namespace = ${namespace} ${project === "" ? sql`` : sql`and project = ${project}`}`;
  const newest = sql`(select max(created_at_ms) from context_entries where ${inScope})`;
  await createPlan(db, reader, exportId, ids.length > 0 ? sql`1` : newest);
  const plan = await touchPlan(db, reader, exportId);
  if (!plan) throw noSuchPlan(exportId);

  const { number, planned_through_ms: from, last_at_ms: last } = plan;
  if (project !== "" && from === 0) await knownProject(db, reader, project);
  let through = last;
  let roots: RawBuilder<unknown> = sql`
    select found.* from unnest(${ids}::text[]) given (id), ${lookUp(namespace, "given.id", sql`id, seq, bytes`)}`;
  if (ids.length === 0) {
    const later = sql`from context_entries where ${inScope} and created_at_ms > ${from}`;
    const { rows } = await sql<{ at: number }>`
      select created_at_ms as at ${later} order by created_at_ms offset ${stepEntries - 1} limit 1`.execute(db);
    through = Math.min(rows[0]?.at ?? last, last);
    roots = sql`select id, seq, bytes ${later} and created_at_ms <= ${through} and ${seenBy(reader)}`;
  }
  // `offset 0` keeps the subquery one lookup by key, where the planner would read the whole plan for each step.
  await sql`
    with recursive needed (id, seq, bytes) as (
      ${roots}
      union
      select found.* from (
        select unnest(found.parent_ids) as id from needed, ${lookUp(namespace, "needed.id", sql`parent_ids`)}
      ) parent, ${lookUp(namespace, "parent.id", sql`id, seq, bytes`)}
      where not exists (select from export_entries where (export_number, seq) = (${number}, found.seq) offset 0)
    ), planned as (
      insert into export_entries (export_number, id, seq, bytes) select ${number}, * from needed order by seq
      on conflict do nothing
    )
    update exports set planned_through_ms = greatest(planned_through_ms, ${through}) where number = ${number}
  `.execute(db);
  return through === last;
}

async function checkScope(db: Db, reader: Principal, { project, ids }: PlanExportRequest): Promise<void> {
  if (project !== "") checkName("the export's project", project);
  if (project !== "" && ids.length > 0) {
    throw new ReachError("INVALID_ARGUMENT", "an export is of a project or of some entries; give only one of the two");
  }
  if (ids.length > maxGivenIds) {
    const message = `the export names ${ids.length} entries, and the limit is ${maxGivenIds}`;
    throw new ReachError("TOO_LARGE", `${message}; name only the newest of each lineage, or export their project`);
  }
  if (ids.length === 0) demandInProject(reader, "admin", project);
  for (const id of ids) checkId("the entry's id", id);
  const columns = sql`id, project, ${seenBy(reader)} as seen`;
  const rows = await findEntries<{ id: string; project: string; seen: boolean }>(db, reader.namespace, ids, columns);
  for (const [index, id] of ids.entries()) {
    if (rows[index]?.id !== id) throw noSuchEntry(reader.namespace, id);
    if (!rows[index].seen) throw hiddenFrom(reader, id);
    demandInProject(reader, "admin", rows[index].project);
  }
}

export async function readExport(
  db: Db,
  reader: Principal,
  { exportId, after }: ReadExportRequest,
): Promise<{ entries: Entry[]; next: bigint }> {
  const plan = await touchPlan(db, reader, exportId);
  if (!plan || plan.planned_through_ms < plan.last_at_ms) throw noSuchPlan(exportId);
  const { rows: links } = await sql<Link & { seq: number }>`
    select id, seq, bytes from export_entries where export_number = ${plan.number} and seq > ${after}
    order by seq limit ${partRows}`.execute(db);
  const [part = []] = splitBatch(links, ({ bytes }) => bytes, frameBytes);
  const seqs = new Map(part.map(({ id, seq }) => [id, seq]));
  const columns = sql`seq, bytes, ${entryColumns(false)}`;
  const rows = await findEntries<EntryRow & Link & { seq: number }>(db, reader.namespace, [...seqs.keys()], columns);
  // An id may have been used again since, and a placeholder may have been filled and so have grown.
  const planned = rows.filter(({ id, seq }) => seqs.get(id) === seq);
  const [fitting = []] = splitBatch(planned, ({ bytes }) => bytes, frameBytes);
  const last = fitting.length < planned.length ? fitting.at(-1) : part.at(-1);
  return { entries: fitting.map((row) => toEntry(row, reader)), next: BigInt(last?.seq ?? 0) };
}

export async function listBoards(
  db: Db,
  reader: Principal,
  { project, afterProject }: ListBoardsRequest,
): Promise<{ project: string; revision: bigint }[]> {
  for (const name of [project, afterProject]) if (name !== "") checkName("the project", name);
  demandInProject(reader, "admin", project);
  const rows = await db
    .selectFrom("boards")
    .select(["project", "revision"])
    .where("namespace", "=", reader.namespace)
    .where("project", ">", afterProject)
    .$if(project !== "", (query) => query.where("project", "=", project))
    .orderBy("project")
    .limit(partRows)
    .execute();
  return rows.map((row) => ({ project: row.project, revision: BigInt(row.revision) }));
}

function noSuchPlan(id: string): ReachError {
  const message = `the export ${quote(id)} is not planned, has ended, or stood still for over an hour; start another`;
  return new ReachError("NOT_FOUND", message);
}
