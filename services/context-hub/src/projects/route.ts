import { checkName } from "@agent-reach/protocol";
import { ProjectService } from "@agent-reach/protocol/project";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";
import { closeProject, reopenProject } from "./close.ts";
import { listProjects } from "./list.ts";

export function projectRoute({ db }: Hub): Route {
  return route(ProjectService, {
    closeProject: async ({ name }, { principal }) => ({ project: await closeProject(db, principal, name) }),
    reopenProject: async ({ name }, { principal }) => ({ project: await reopenProject(db, principal, name) }),
    async listProjects({ pageToken }, { principal }) {
      if (pageToken !== "") checkName("the page token", pageToken);
      return listProjects(db, principal, pageToken);
    },
  });
}
