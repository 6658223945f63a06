import { SearchService } from "@agent-reach/protocol/search";
import { type Route, route } from "@agent-reach/service-kit";
import { readerOf } from "../entries/lineage.ts";
import type { Hub } from "../hub.ts";
import { searchEntries } from "./search.ts";

export function searchRoute(hub: Hub): Route {
  return route(SearchService, {
    searchEntries: async (request, { principal }) => searchEntries(hub, await readerOf(hub.db, principal), request),
  });
}
