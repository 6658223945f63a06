import { checkName, demandInProject, type Principal } from "@agent-reach/protocol";
import type { Project } from "@agent-reach/protocol/project";
import { sql } from "kysely";
import { cleaningAlone } from "../clean-up/due.ts";
import { type Db, nowMs } from "../tables.ts";
import { knownProject } from "./known.ts";
import { readProject } from "./list.ts";

export async function closeProject(db: Db, closer: Principal, name: string): Promise<Project> {
  checkName("the project", name);
  demandInProject(closer, "admin", name);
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
  demandInProject(opener, "admin", name);
  const { namespace } = opener;
  const { numDeletedRows } = await cleaningAlone(db, namespace, (alone) =>
    alone.deleteFrom("closed_projects").where("namespace", "=", namespace).where("name", "=", name).executeTakeFirst(),
  );
  return Number(numDeletedRows) > 0 ? readProject(db, opener, name) : knownProject(db, opener, name);
}
