import type * as wire from "@agent-reach/protocol/project";
import { ProjectService } from "@agent-reach/protocol/project";
import { wholeList } from "../connection/pages.ts";
import { name } from "../values/options.ts";
import { dateIfSet } from "../values/time.ts";
import type { Retention } from "./entry.ts";
import type { ContextParts } from "./parts.ts";

export interface Project {
  name: string;
  /** How many entries it has of each retention, without those that are hidden from the reader. */
  entries: Record<Retention, number>;
  /** Each count stops at 100,000, and one of them has. */
  countsCapped: boolean;
  /** Something has been set on its board. */
  hasBoard: boolean;
  /** Absent while it is open. */
  closedAt?: Date | undefined;
}

export interface Projects {
  /** The projects that are closed, or have entries or a board, by name. */
  projects(): Promise<Project[]>;
  /**
   * Ends a project: clean-up removes its entries whose retention is "project", and new ones are refused. Its other
   * entries stay, and so does its board, which takes no more changes. It fails with `NOT_FOUND` for a name that
   * `projects` does not give. A repeat changes nothing.
   */
  closeProject(name: string): Promise<Project>;
  /** Lets a project keep entries again, among them those that clean-up has not yet removed. */
  reopenProject(name: string): Promise<Project>;
}

export function projects({ connection }: ContextParts): Projects {
  const changing = (how: "closeProject" | "reopenProject") => async (project: string) => {
    name("the project", project);
    const method = ProjectService.method[how];
    const answer = await connection.unary(method, { name: project }, { principal: connection.author({}) });
    return toProject(answer.project as wire.Project);
  };
  return {
    async projects() {
      const principal = connection.reader();
      return wholeList(
        (pageToken) => connection.unary(ProjectService.method.listProjects, { pageToken }, { principal }),
        (page) => page.projects.map(toProject),
      );
    },
    closeProject: changing("closeProject"),
    reopenProject: changing("reopenProject"),
  };
}

function toProject(project: wire.Project): Project {
  return {
    name: project.name,
    entries: {
      transient: Number(project.transientEntries),
      project: Number(project.projectEntries),
      permanent: Number(project.permanentEntries),
    },
    countsCapped: project.countsCapped,
    hasBoard: project.hasBoard,
    closedAt: dateIfSet(project.closedAtMs),
  };
}
