import { TransferService } from "@agent-reach/protocol/transfer";
import { type Route, route, sharedRun } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";
import { listBoards, planExport, readExport } from "./export.ts";
import { importBoardChanges } from "./import-board.ts";
import { importEntries } from "./import-entries.ts";
import { importInRounds } from "./importing.ts";
import { endPlan, planIdleMs, removePlans } from "./plans.ts";

export function transferRoute(hub: Hub): Route {
  const { db, loops } = hub;
  const tidying = "removing the plans of past exports";
  const tidy = sharedRun(() => removePlans(db, loops.signal));
  loops.every(tidying, planIdleMs, tidy);
  return route(TransferService, {
    planExport: async (request, { principal }) => ({ planned: await planExport(db, principal, request) }),
    readExport: (request, { principal }) => readExport(db, principal, request),
    async endExport({ exportId }, { principal }) {
      await endPlan(db, principal, exportId);
      loops.run(tidying, tidy());
      return {};
    },
    listBoards: async (request, { principal }) => ({ boards: await listBoards(db, principal, request) }),
    importEntries: (request, { principal }) =>
      importInRounds(request.entries.length, () => importEntries(hub, principal, request)),
    importBoardChanges: (request, { principal }) =>
      importInRounds(request.changes.length, () => importBoardChanges(hub, principal, request)),
  });
}
