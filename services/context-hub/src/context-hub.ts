import type { Limits } from "@agent-reach/protocol";
import { ContextService } from "@agent-reach/protocol/context";
import { HistoryService } from "@agent-reach/protocol/history";
import { checkupRoute, type Log, Loops, route, type Service } from "@agent-reach/service-kit";
import type { Sql } from "@agent-reach/sql";
import { readChain } from "./context/chain.ts";
import { checkDraft } from "./context/draft.ts";
import { readEntry, writeEntry } from "./context/entries.ts";
import { archiveTasks } from "./history/archive.ts";
import { expireHistory } from "./history/expiry.ts";
import { readTasks } from "./history/read.ts";
import { searchTasks } from "./history/search.ts";
import { migrations, type Tables } from "./tables.ts";

export interface ContextHubOptions {
  sql: Sql;
  limits: Limits;
  log: Log;
}

const maxExpiryIntervalMs = 60_000;

export async function startContextHub({ sql, limits, log }: ContextHubOptions): Promise<Service> {
  const db = await sql.migrate<Tables>("context-hub", migrations);
  const loops = new Loops(log);
  loops.every("removing old history", Math.min(limits.historyMs, maxExpiryIntervalMs), () =>
    expireHistory(db, limits.historyMs, loops.signal),
  );
  const context = route(ContextService, {
    writeEntry: async (request, { principal }) => ({
      entry: await writeEntry(db, principal, checkDraft(request, limits)),
    }),
    getEntry: async (request, { principal }) => ({ entry: await readEntry(db, principal.namespace, request) }),
    async *getChain({ id }, { principal }) {
      for await (const entries of readChain(db, principal.namespace, id)) yield { entries };
    },
  });
  const history = route(HistoryService, {
    async archiveTasks({ tasks }, { principal }) {
      await archiveTasks(db, principal.namespace, tasks);
      return {};
    },
    async *readTasks({ ids }, { principal }) {
      for await (const tasks of readTasks(db, principal.namespace, ids)) yield { tasks };
    },
    searchTasks: (request, { principal }) => searchTasks(db, principal.namespace, request),
  });
  return {
    routes: [context, history, checkupRoute("context hub", [sql], limits)],
    ready: () => sql.ready(),
    stop: () => loops.stop(),
  };
}
