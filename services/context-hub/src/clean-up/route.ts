import { CleanUpService } from "@agent-reach/protocol/clean-up";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";

export function cleanUpRoute(_hub: Hub): Route {
  return route(CleanUpService, {});
}
