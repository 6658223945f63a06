import { checkName, type Principal, quote, ReachError } from "@agent-reach/protocol";
import type { Project } from "@agent-reach/protocol/project";
import { closest } from "fastest-levenshtein";
import type { Db } from "../tables.ts";
import { isKnown, listProjects, readProject } from "./list.ts";

/** Refuses a name that the reader would not find listed, since it is most likely misspelt. */
export async function knownProject(db: Db, reader: Principal, name: string): Promise<Project> {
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
