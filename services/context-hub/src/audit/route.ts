import { AuditStoreService } from "@agent-reach/protocol/audit";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";
import { searchAudit } from "./search.ts";
import { expireLines, storeLines } from "./store.ts";

const maxExpiryIntervalMs = 60_000;

export function auditRoute({ db, limits, loops }: Hub): Route {
  loops.every("removing old audit lines", Math.min(limits.auditRetentionMs, maxExpiryIntervalMs), () =>
    expireLines(db, limits, loops.signal),
  );
  return route(AuditStoreService, {
    async storeAuditLines({ lines }) {
      await storeLines(db, lines);
      return {};
    },
    searchAudit: (request, { principal }) => searchAudit(db, principal.namespace, request),
  });
}
