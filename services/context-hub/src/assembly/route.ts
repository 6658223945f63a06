import { AssemblyService } from "@agent-reach/protocol/assembly";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";

export function assemblyRoute(_hub: Hub): Route {
  return route(AssemblyService, {});
}
