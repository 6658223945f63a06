import { TotalsService, TotalsStoreService } from "@agent-reach/protocol/totals";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";
import { addTotals } from "./add.ts";
import { expireTotals } from "./expiry.ts";
import { readTotals } from "./read.ts";
import { resolutionsOf } from "./resolutions.ts";

const expiryIntervalMs = 60_000;

export function totalsRoute({ db, limits }: Hub): Route {
  const resolutions = resolutionsOf(limits);
  return route(TotalsService, {
    getTotals: (request, { principal }) => readTotals(db, resolutions, principal, request, Date.now()),
  });
}

export function totalsStoreRoute({ db, limits, loops }: Hub): Route {
  const resolutions = resolutionsOf(limits);
  loops.every("removing old totals", expiryIntervalMs, () => expireTotals(db, resolutions, loops.signal));
  return route(TotalsStoreService, {
    async addTotals(request) {
      await addTotals(db, resolutions, request);
      return {};
    },
  });
}
