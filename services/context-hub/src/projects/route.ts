import { ProjectService } from "@agent-reach/protocol/project";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";

export function projectRoute(_hub: Hub): Route {
  return route(ProjectService, {});
}
