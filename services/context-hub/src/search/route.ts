import { SearchService } from "@agent-reach/protocol/search";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";

export function searchRoute(_hub: Hub): Route {
  return route(SearchService, {});
}
