import { checkName, type Principal, quote, ReachError } from "@agent-reach/protocol";
import type { Project } from "@agent-reach/protocol/project";
import { closest } from "fastest-levenshtein";
import { sql } from "kysely";
import { cleaningAlone } from "../clean-up/due.ts";
import { type Db, nowMs } from "../tables.ts";
import { isKnown, listProjects, readProject } from "./list.ts";

export async function closeProject(db: Db, closer: Principal, name: string): Promise<Project> {
  const project = await knownProject(db, closer, name);
  const { namespace } = closer;
  // The update changes nothing, but has a repeat return the first time.
  const { rows } = await sql<{ closed_at_ms: number }>`
    insert into closed_projects (namespace, name, closed_at_ms, unqueued_below)
    select ${namespace}, ${name}, ${nowMs}, ${Number.MAX_SAFE_INTEGER}::int8
    from pg_advisory_xact_lock(project_lock(${namespace}, ${name}))
    on conflict (namespace, name) do update set closed_at_ms = closed_projects.closed_at_ms
    returning closed_at_ms`.execute(db);
  return { ...project, closedAtMs: BigInt(rows[0]?.closed_at_ms ?? 0) };
}

/** It waits for a removal that is under way, so that the entries which it counts do stay. */
export async function reopenProject(db: Db, opener: Principal, name: string): Promise<Project> {
  checkName("the project", name);
  const { namespace } = opener;
  const { numDeletedRows } = await cleaningAlone(db, namespace, (alone) =>
    alone.deleteFrom("closed_projects").where("namespace", "=", namespace).where("name", "=", name).executeTakeFirst(),
  );
  return Number(numDeletedRows) > 0 ? readProject(db, opener, name) : knownProject(db, opener, name);
}

async function knownProject(db: Db, reader: Principal, name: string): Promise<Project> {
  checkName("the project", name);
  const project = await readProject(db, reader, name);
  if (isKnown(project)) return project;
  const { projects, nextPageToken } = await listProjects(db, reader, "");
  const names = nextPageToken ? [] : projects.map((other) => other.name);
  const nearest = names.length > 0 ? `the nearest is ${quote(closest(name, names))}; ` : "";
  throw new ReachError(
    "NOT_FOUND",
    `the project ${quote(name)} has no board, and no entry that ${quote(reader.identity)} can see, in the ` +
      `namespace ${quote(reader.namespace)}; ${nearest}see "reach project list"`,
  );
}
