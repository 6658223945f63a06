import { mayInProject, type Principal } from "@agent-reach/protocol";
import { Retention } from "@agent-reach/protocol/context";
import { type Project, ProjectSchema } from "@agent-reach/protocol/project";
import { create } from "@bufbuild/protobuf";
import { type RawBuilder, sql } from "kysely";
import { seenBy } from "../entries/visibility.ts";
import type { Db } from "../tables.ts";

const pageProjects = 100;
/** Counting stops here, so that no project is too large to list or to close. A page ends once it has counted as many. */
const maxCounted = 100_000;

type Row = { name: string; has_board: boolean } & Record<"closed_at_ms" | "transient" | "bound" | "permanent", number>;

/** A project that the reader can tell nothing of is open and empty. */
export async function readProject(db: Db, reader: Principal, name: string): Promise<Project> {
  const { rows } = await sql<Row>`
    select name, facts.* from (select ${name}::text collate "C" as name) named, ${factsOfNamed(reader)}`.execute(db);
  return toProject(rows[0] as Row);
}

export function isKnown(project: Project): boolean {
  return project.hasBoard || project.closedAtMs > 0n || entriesOf(project) > 0n;
}

function entriesOf({ transientEntries, projectEntries, permanentEntries }: Project): bigint {
  return transientEntries + projectEntries + permanentEntries;
}

export async function listProjects(
  db: Db,
  reader: Principal,
  after: string,
): Promise<{ projects: Project[]; nextPageToken: string }> {
  for (let last = after; ; ) {
    const all = await projectsAfter(db, reader, last);
    const projects = all.filter((project) => isKnown(project) && mayInProject(reader, "read", project.name));
    const counted = all.reduce((sum, one) => sum + entriesOf(one), 0n);
    if (all.length < pageProjects && counted < maxCounted) return { projects, nextPageToken: "" };
    // A page ends on a project that is shown, since its token must not name a hidden one.
    const nextPageToken = projects.at(-1)?.name;
    if (nextPageToken) return { projects, nextPageToken };
    last = (all.at(-1) as Project).name;
  }
}

/** Steps through the indexes from one name to the next. */
async function projectsAfter(db: Db, reader: Principal, after: string): Promise<Project[]> {
  const { namespace } = reader;
  const { rows } = await sql<Row>`
    with recursive listed (name, counted, closed_at_ms, transient, bound, permanent, has_board) as (
      select ${after}::text collate "C", 0::int8, 0::int8, 0::int8, 0::int8, 0::int8, false
      union all
      select named.name, counted + facts.transient + facts.bound + facts.permanent, facts.*
      from listed, lateral (
        select least(
          (select min(project) from context_entries where namespace = ${namespace} and project > name and project <> ''),
          (select min(name) from closed_projects where namespace = ${namespace} and name > listed.name),
          (select min(project) from boards where namespace = ${namespace} and project > name)
        ) as name offset 0
      ) named, ${factsOfNamed(reader)}
      where named.name is not null and counted < ${maxCounted}
    )
    select * from listed offset 1 limit ${pageProjects}`.execute(db);
  return rows.map(toProject);
}

/** For a `from` list, after an item `named` that has the project's `name`. */
function factsOfNamed(reader: Principal): RawBuilder<unknown> {
  const { namespace } = reader;
  const count = (retention: Retention): RawBuilder<number> => sql`(select count(*) from (
    select from context_entries
    where namespace = ${namespace} and project = named.name and project <> '' and retention = ${retention}
      and ${seenBy(reader)}
    order by seq limit ${maxCounted}
  ) seen)`;
  return sql`lateral (
    select
      coalesce((select closed_at_ms from closed_projects where namespace = ${namespace} and name = named.name), 0)
        as closed_at_ms,
      ${count(Retention.TRANSIENT)} as transient, ${count(Retention.PROJECT)} as bound,
      ${count(Retention.PERMANENT)} as permanent,
      exists (select from boards where namespace = ${namespace} and project = named.name offset 0) as has_board
    offset 0
  ) facts`;
}

function toProject(row: Row): Project {
  return create(ProjectSchema, {
    name: row.name,
    closedAtMs: BigInt(row.closed_at_ms),
    transientEntries: BigInt(row.transient),
    projectEntries: BigInt(row.bound),
    permanentEntries: BigInt(row.permanent),
    countsCapped: Math.max(row.transient, row.bound, row.permanent) === maxCounted,
    hasBoard: row.has_board,
  });
}
