import type { Limits } from "@agent-reach/protocol";
import { checkupRoute, examinationMs, type Log, Loops, type Service } from "@agent-reach/service-kit";
import type { Sql } from "@agent-reach/sql";
import type { Store } from "@agent-reach/store";
import { Catalog } from "./catalog.ts";
import { Announcer } from "./config/announcer.ts";
import { configRoute } from "./config/config-service.ts";
import { watchForLostVersions } from "./config/lost-versions.ts";
import { namespaceWatchRoute } from "./config/namespace-watch.ts";
import { Versions } from "./config/versions.ts";
import { Directory, idleViewMs } from "./directory.ts";
import { startMeanings } from "./finding/route.ts";
import { InstanceWriter } from "./instance-writer.ts";
import { leaseRoute } from "./lease-service.ts";
import { Profiles } from "./profiles/profiles.ts";
import { profileRoutes } from "./profiles/routes.ts";
import { Reaper } from "./reaper.ts";
import { registryRoute } from "./registry-service.ts";
import { Revisions } from "./revisions.ts";
import { tokenRoutes } from "./tokens/routes.ts";
import { Tokens } from "./tokens/tokens.ts";

export interface RegistryOptions {
  store: Store;
  sql: Sql;
  limits: Limits;
  log: Log;
  /** For the settings of an embedding model. */
  env?: NodeJS.ProcessEnv | undefined;
}

/** One replica, of any number that share a store and a database. */
export async function startRegistry({ store, sql, limits, log, env = {} }: RegistryOptions): Promise<Service> {
  const catalog = await Catalog.open(sql);
  const versions = await Versions.open(sql);
  const tokens = await Tokens.open(sql, () => store.now());
  const profiles = await Profiles.open(sql, () => store.now(), limits);
  const loops = new Loops(log);
  loops.mayDoze(limits);
  const revisions = new Revisions(store, loops);
  const writer = new InstanceWriter(store, revisions);
  const directory = new Directory(store, catalog, versions, writer);
  const parts = { store, catalog, directory, revisions, limits, writer };
  const meanings = await startMeanings({ env, sql, directory, loops, log });
  const reaper = new Reaper(parts);
  reaper.start(loops);
  loops.every("dropping idle namespaces", idleViewMs, () => directory.dropIdle());
  loops.every("removing old profiles", limits.cleanUpMs, () => profiles.removeOld());
  const announcer = new Announcer(versions, revisions, loops);
  watchForLostVersions(parts, versions, loops, log);
  return {
    routes: [
      registryRoute(parts),
      leaseRoute(parts, reaper),
      configRoute(parts, versions, announcer),
      namespaceWatchRoute(parts, versions),
      ...tokenRoutes(tokens, parts),
      ...profileRoutes(profiles, () => store.now()),
      meanings.route,
      checkupRoute("registry", [store, sql], limits, () => [meanings.examine(examinationMs(limits))]),
    ],
    ready: () => !loops.signal.aborted && store.ready() && sql.ready(),
    metrics: async () => reaper.metrics(),
    stop: () => loops.stop(),
  };
}
