import type { Limits } from "@agent-reach/protocol";
import { checkupRoute, type Log, Loops, type Service } from "@agent-reach/service-kit";
import type { Sql } from "@agent-reach/sql";
import { assemblyRoute } from "./assembly/route.ts";
import { auditRoute } from "./audit/route.ts";
import { blobRoute } from "./blobs/route.ts";
import { boardRoute } from "./board/route.ts";
import { cleanUpRoute } from "./clean-up/route.ts";
import { handOverRoute } from "./entries/hand-over.ts";
import { entryRoute } from "./entries/route.ts";
import { historyRoute } from "./history/route.ts";
import type { Hub } from "./hub.ts";
import { projectRoute } from "./projects/route.ts";
import { searchRoute } from "./search/route.ts";
import { migrations, type Tables } from "./tables.ts";
import { totalsRoute, totalsStoreRoute } from "./totals/route.ts";
import { transferRoute } from "./transfer/route.ts";

export interface ContextHubOptions {
  sql: Sql;
  limits: Limits;
  log: Log;
}

const parts = [
  handOverRoute,
  searchRoute,
  assemblyRoute,
  blobRoute,
  boardRoute,
  projectRoute,
  transferRoute,
  cleanUpRoute,
  historyRoute,
  auditRoute,
  totalsRoute,
  totalsStoreRoute,
];

export async function startContextHub({ sql, limits, log }: ContextHubOptions): Promise<Service> {
  const hub: Hub = { db: await sql.migrate<Tables>("context-hub", migrations), limits, log, loops: new Loops(log) };
  return {
    routes: [await entryRoute(hub), ...parts.map((part) => part(hub)), checkupRoute("context hub", [sql], limits)],
    ready: () => sql.ready(),
    stop: () => hub.loops.stop(),
  };
}
