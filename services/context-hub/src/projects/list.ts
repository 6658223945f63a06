import type { Principal } from "@agent-reach/protocol";
import { Retention } from "@agent-reach/protocol/context";
import { type Project, ProjectSchema } from "@agent-reach/protocol/project";
import { create } from "@bufbuild/protobuf";
import { type RawBuilder, sql } from "kysely";
import { seenBy } from "../entries/visibility.ts";
import type { Db } from "../tables.ts";

const pageProjects = 100;

type Row = { name: string } & Record<"closed_at_ms" | "transient" | "bound" | "permanent", number>;

/** Undefined if it is open and has nothing that the reader may see. */
export async function findProject(db: Db, reader: Principal, name: string): Promise<Project | undefined> {
  return (await describe(db, reader, [name]))[0];
}

export async function listProjects(
  db: Db,
  reader: Principal,
  after: string,
): Promise<{ projects: Project[]; nextPageToken: string }> {
  const projects: Project[] = [];
  // A page ends on a project that is shown, since its token must not name a hidden one.
  for (let last = after; projects.length === 0; ) {
    const names = await namesAfter(db, reader.namespace, last);
    projects.push(...(await describe(db, reader, names)));
    if (names.length < pageProjects) return { projects, nextPageToken: "" };
    last = names.at(-1) as string;
  }
  return { projects, nextPageToken: projects.at(-1)?.name ?? "" };
}

/** Steps through an index from one name to the next. */
async function namesAfter(db: Db, namespace: string, after: string): Promise<string[]> {
  const { rows } = await sql<{ name: string }>`
    with recursive names (name) as (
      select ${after}::text collate "C"
      union all
      select least(
        (select min(project) from context_entries where namespace = ${namespace} and project > name and project <> ''),
        (select min(name) from closed_projects where namespace = ${namespace} and name > names.name)
      ) from names where name is not null
    )
    select name from names where name > ${after} limit ${pageProjects}`.execute(db);
  return rows.map(({ name }) => name);
}

async function describe(db: Db, reader: Principal, names: readonly string[]): Promise<Project[]> {
  const { namespace } = reader;
  const count = (retention: Retention): RawBuilder<number> => sql`count(*) filter (where retention = ${retention})`;
  const { rows } = await sql<Row>`
    select name, coalesce(closed_at_ms, 0) as closed_at_ms, counts.*
    from unnest(${names}::text[]) with ordinality wanted (name, place)
    left join lateral (
      select closed_at_ms from closed_projects where namespace = ${namespace} and name = wanted.name limit 1
    ) closed on true,
    lateral (
      select ${count(Retention.TRANSIENT)} as transient, ${count(Retention.PROJECT)} as bound,
        ${count(Retention.PERMANENT)} as permanent
      from context_entries where namespace = ${namespace} and project = name and project <> '' and ${seenBy(reader)}
    ) counts
    where closed_at_ms is not null or transient + bound + permanent > 0
    order by place`.execute(db);
  return rows.map((row) =>
    create(ProjectSchema, {
      name: row.name,
      closedAtMs: BigInt(row.closed_at_ms),
      transientEntries: BigInt(row.transient),
      projectEntries: BigInt(row.bound),
      permanentEntries: BigInt(row.permanent),
    }),
  );
}
