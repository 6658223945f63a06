import { quote, ReachError, shellWord } from "@agent-reach/protocol";
import { sql } from "kysely";
import type { Db } from "../tables.ts";

export async function closedAmong(db: Db, namespace: string, projects: readonly string[]): Promise<Set<string>> {
  if (projects.length === 0) return new Set();
  const rows = await db
    .selectFrom("closed_projects")
    .select("name")
    .where("namespace", "=", namespace)
    .where("name", "=", sql<string>`any(${[...new Set(projects)]})`)
    .execute();
  return new Set(rows.map(({ name }) => name));
}

export function projectClosed(project: string): ReachError {
  return new ReachError(
    "REJECTED",
    `the project ${quote(project)} is closed, and keeps nothing new; use another, or run: reach project reopen ${shellWord(project)}`,
  );
}
