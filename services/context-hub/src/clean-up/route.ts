import { CleanUpService } from "@agent-reach/protocol/clean-up";
import { type Route, route } from "@agent-reach/service-kit";
import { removeAbandonedUploads } from "../blobs/remove.ts";
import type { Hub } from "../hub.ts";
import { listDueBlobs, removeDueBlobs } from "./blobs.ts";
import { listDueEntries } from "./list-entries.ts";
import { listDueNamespaces } from "./namespaces.ts";
import { removeEntries } from "./remove-entries.ts";

export function cleanUpRoute(hub: Hub): Route {
  const { db, limits, loops } = hub;
  // No task can refer to one, so this needs no router.
  loops.every("removing abandoned uploads", limits.cleanUpMs, async () => {
    for (let more = true; more && !loops.signal.aborted; )
      more = (await removeAbandonedUploads(db, limits.blobGraceMs)) > 0;
  });
  return route(CleanUpService, {
    listDueNamespaces: ({ after }) => listDueNamespaces(db, after),
    listDueEntries: (_request, { principal }) => listDueEntries(db, principal.namespace),
    removeEntries: async (request, { principal }) => ({
      removedIds: await removeEntries(hub, principal.namespace, request),
    }),
    listDueBlobs: async (_request, { principal }) => ({ ids: await listDueBlobs(db, principal.namespace) }),
    removeBlobs: async (request, { principal }) => ({
      removedIds: await removeDueBlobs(hub, principal.namespace, request),
    }),
  });
}
