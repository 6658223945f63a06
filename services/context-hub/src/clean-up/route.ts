import { CleanUpService } from "@agent-reach/protocol/clean-up";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";
import { listDueEntries } from "./list-entries.ts";
import { listDueNamespaces } from "./namespaces.ts";
import { removeEntries } from "./remove-entries.ts";

export function cleanUpRoute(hub: Hub): Route {
  return route(CleanUpService, {
    listDueNamespaces: ({ after }) => listDueNamespaces(hub.db, after),
    listDueEntries: (_request, { principal }) => listDueEntries(hub.db, principal.namespace),
    removeEntries: async (request, { principal }) => ({
      removedIds: await removeEntries(hub, principal.namespace, request),
    }),
  });
}
