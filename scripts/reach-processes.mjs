// The built `reach` command as separate processes: one service, or a whole cluster.
import { fileURLToPath } from "node:url";
import { restartable, startChild, untilReady } from "./child.mjs";
import { allOrNone, freePort, startNats, startPostgres, startRedis } from "./servers.mjs";

export const cliPath = fileURLToPath(new URL("../dist/cli.js", import.meta.url));

/** Waits for a child's `ready` line, and gives its `NAME=value` pairs as `settings`. `url` is the child's own address. */
export async function withSettings(child) {
  const [line] = await untilReady(child, /^ready\b.*\n/m);
  const settings = Object.fromEntries([...line.matchAll(/(REACH_\w+)=(\S+)/g)].map(([, name, value]) => [name, value]));
  const url =
    settings.REACH_URL ??
    settings.REACH_REGISTRY_URL ??
    settings.REACH_CONTEXT_HUB_URL ??
    settings.REACH_ORCHESTRATOR_URL ??
    settings.REACH_BRIDGE_URL ??
    settings.REACH_GATEWAY_URL;
  return { ...child, settings, url };
}

/** Starts `reach ARGS`. `nodeFlags` go to Node; other options are those of `startChild`. */
export function spawnReach(args, { nodeFlags = [], ...options } = {}) {
  return startChild(process.execPath, [...nodeFlags, cliPath, ...args], { name: `reach ${args[0]}`, ...options });
}

/** Starts Redis, NATS and Postgres; `settings` points services at them. */
export async function startServers({ fsync } = {}) {
  const members = await allOrNone([startRedis({ fsync }), startNats(), startPostgres()]);
  const [redis, nats, postgres] = members;
  return {
    members,
    settings: { REACH_REDIS_URL: redis.url, REACH_NATS_URL: nats.url, REACH_POSTGRES_URL: postgres.url },
    stop: () => Promise.all(members.map((server) => server.stop())),
  };
}

/** Starts `reach service SERVICE`, which `restart()` brings back on the same port. Options are those of `spawnReach`. */
export async function startService(service, { port, ...options }) {
  const args = ["service", service, "--port", `${Number(port ?? 0) === 0 ? await freePort() : port}`];
  return restartable(() => withSettings(spawnReach(args, options)));
}

/**
 * Starts the registry, the hub, a router on each of `routerPorts` (0 picks one) and a number of `orchestrators` and of
 * `bridges`, and a `gateway`, on the servers that `env` names. `nodeFlags` is a function of the process's name.
 */
export async function startServices({
  env,
  routerPorts = [0, 0],
  orchestrators = 0,
  bridges = 0,
  gateway = false,
  nodeFlags = () => [],
}) {
  const start = (name, service, port, peers) =>
    startService(service, { name, port, nodeFlags: nodeFlags(name), env: { ...env, ...peers } });
  const stopAll = (children) => Promise.all(children.map((child) => child.stop()));

  const [registry, hub] = await allOrNone(["registry", "context-hub"].map((name) => start(name, name, 0)));
  const peers = { REACH_REGISTRY_URL: registry.url, REACH_CONTEXT_HUB_URL: hub.url };
  const routers = await allOrNone(routerPorts.map((port, i) => start(`router-${i + 1}`, "router", port, peers))).catch(
    async (error) => {
      await stopAll([registry, hub]);
      throw error;
    },
  );
  const front = { REACH_URL: routers.map(({ url }) => url).join(",") };
  const httpPort = gateway && (await freePort());
  const scheme = { ...process.env, ...env }.REACH_TLS_CERT?.trim() ? "https" : "http";
  if (gateway) front.REACH_GATEWAY_URL = `${scheme}://127.0.0.1:${httpPort}`;
  const several = (service, length) =>
    Array.from({ length }, (_, i) => start(`${service}-${i + 1}`, service, 0, front));
  const starting = [...several("orchestrator", orchestrators), ...several("bridge", bridges)];
  if (gateway) starting.push(start("gateway", "gateway", httpPort, front));
  const residents = await allOrNone(starting).catch(async (error) => {
    await stopAll([registry, hub, ...routers]);
    throw error;
  });
  return {
    registry,
    hub,
    routers,
    orchestrators: residents.slice(0, orchestrators),
    bridges: residents.slice(orchestrators, orchestrators + bridges),
    members: [registry, hub, ...routers, ...residents],
    settings: { ...peers, ...front },
    async stop() {
      await stopAll(residents);
      await stopAll(routers);
      await stopAll([registry, hub]);
    },
  };
}

/** The servers and the services on them. */
export async function startCluster({ fsync, env, ...options } = {}) {
  const servers = await startServers({ fsync });
  const services = await startServices({ ...options, env: { ...env, ...servers.settings } }).catch(async (error) => {
    await servers.stop();
    throw error;
  });
  return {
    ...services,
    members: [...servers.members, ...services.members],
    settings: { ...servers.settings, ...services.settings },
    async stop() {
      await services.stop();
      await servers.stop();
    },
  };
}
