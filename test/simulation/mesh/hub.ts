import { AuditStoreService } from "@agent-reach/protocol/audit";
import { type ArchivedTask, HistoryService } from "@agent-reach/protocol/history";
import { TotalsStoreService } from "@agent-reach/protocol/totals";
import { type Route, route } from "@agent-reach/service-kit";

/** Stands in for the context hub's history. */
export function historyRoute(archive: Map<string, ArchivedTask>): Route {
  return route(HistoryService, {
    async archiveTasks({ tasks }) {
      for (const task of tasks) if (!archive.has(task.id)) archive.set(task.id, task);
      return {};
    },
    async *readTasks({ ids }) {
      yield { tasks: ids.flatMap((id) => archive.get(id) ?? []) };
    },
    searchTasks: async () => ({}),
  });
}

export const auditRoute: Route = route(AuditStoreService, {
  storeAuditLines: async () => ({}),
  searchAudit: async () => ({}),
});

export const totalsRoute: Route = route(TotalsStoreService, { addTotals: async () => ({}) });
