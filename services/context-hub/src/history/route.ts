import { HistoryService } from "@agent-reach/protocol/history";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";
import { archiveTasks } from "./archive.ts";
import { expireHistory } from "./expiry.ts";
import { readTasks } from "./read.ts";
import { searchTasks } from "./search.ts";

const maxExpiryIntervalMs = 60_000;

export function historyRoute({ db, limits, loops }: Hub): Route {
  loops.every("removing old history", Math.min(limits.historyRetentionMs, maxExpiryIntervalMs), () =>
    expireHistory(db, limits.historyRetentionMs, loops.signal),
  );
  return route(HistoryService, {
    async archiveTasks({ tasks }, { principal }) {
      await archiveTasks(db, principal.namespace, tasks);
      return {};
    },
    async *readTasks({ ids }, { principal }) {
      for await (const tasks of readTasks(db, principal.namespace, ids)) yield { tasks };
    },
    searchTasks: (request, { principal }) => searchTasks(db, principal.namespace, request),
  });
}
