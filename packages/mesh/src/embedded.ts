import { type Folders, openDataFolder } from "./data-folder.ts";
import { type Host, type HostOptions, type Running, serve } from "./host.ts";
import { allServices, type Drivers } from "./services.ts";

export interface EmbeddedOptions extends HostOptions {
  /** With none, nothing outlives the mesh. */
  dataDir?: string | undefined;
}

/** The whole mesh in this process, behind one port, with nothing but Node. */
export function startEmbedded(options: EmbeddedOptions): Promise<Running> {
  const { dataDir } = options;
  // Such a key is for a service that runs by itself.
  const env = { ...options.env, REACH_SERVICE_KEY: undefined };
  return serve({ ...options, env }, "warn", async (host) => {
    const folders = dataDir === undefined ? {} : await openDataFolder(host.life, dataDir);
    return allServices(host, await openEmbeddedDrivers(host, folders), options.env);
  });
}

async function openEmbeddedDrivers({ life, limits, log }: Host, folders: Partial<Folders>): Promise<Drivers> {
  // The database starts in a thread of its own, during which this one loads the rest.
  const { openPglite } = await import("@agent-reach/sql");
  const opening = openPglite({ dir: folders.sql, limits, warn: (message) => log.warn(message) });
  const opened = opening.catch(() => undefined);
  life.atEnd(async () => (await opened)?.close());
  const { openMemoryStore } = await import("@agent-reach/store/memory");
  const { openMemoryBus } = await import("@agent-reach/bus/memory");
  const store = life.closing(await openMemoryStore({ dir: folders.store }));
  const bus = life.closing(await openMemoryBus({ dir: folders.bus, limits }));
  await Promise.all([
    import("@agent-reach/registry"),
    import("@agent-reach/context-hub"),
    import("@agent-reach/router"),
  ]);
  return { store, bus, sql: await opening };
}
