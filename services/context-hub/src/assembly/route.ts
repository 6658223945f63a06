import { AssemblyService } from "@agent-reach/protocol/assembly";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";
import { assemble } from "./assemble.ts";

export function assemblyRoute({ db }: Hub): Route {
  return route(AssemblyService, { assemble: (request, call) => assemble(db, call, request) });
}
