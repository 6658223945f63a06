// A mesh of real processes for one test to do harm to (run "npm run build" first).
// Clean-up goes through the test's context, so tests that use this can run concurrently.
import { Channel } from "@agent-reach/protocol";
import { Health, HealthCheckResponse_ServingStatus as ServingStatus } from "@agent-reach/protocol/health";
import { connect } from "agent-reach";
import type { TestContext } from "vitest";
import { startChild } from "../../scripts/child.mjs";
import { spawnReach, startService, startServices, withSettings } from "../../scripts/reach-processes.mjs";
import { allOrNone, startNats, startPostgres, startRedis } from "../../scripts/servers.mjs";
import { pgliteFlags } from "./processes.ts";
import { startProxy } from "./proxy.ts";

/** Short enough to pass many times in a test, and long enough for a process on a loaded machine. */
export const heartbeatMs = 500;
export const leaseMs = 5000;
export const requestTimeoutMs = 4000;

const timings = {
  REACH_HEARTBEAT_MS: `${heartbeatMs}`,
  REACH_LEASE_MS: `${leaseMs}`,
  REACH_LEASE_MARGIN_MS: "500",
  REACH_REQUEST_TIMEOUT_MS: `${requestTimeoutMs}`,
  REACH_BACKOFF_MS: "10",
};

interface Options {
  /** For every service. */
  env?: Record<string, string>;
  /** By the name of the process: `registry`, `context-hub`, `router-1`... or `dev`. */
  nodeFlags?(name: string): string[];
}

interface ClusterOptions extends Options {
  routers?: number;
  /** None by default. `reach dev` always has its own. */
  orchestrators?: number;
  /** The servers that the services reach through `proxies`. */
  proxied?: ("redis" | "nats" | "postgres")[];
  /** Their options in servers.mjs. */
  redis?: object;
  nats?: object;
  /** In place of one server: a starter of redis-topologies.mjs. */
  startRedis?: typeof startRedis;
  /** Runs before the services start. */
  prepare?(servers): Promise<void>;
}

/** For `test.for`. Either gives `routers`, `urls` and the ways in of `clientsOf`. */
export const onBothDrivers = [
  { drivers: "cluster", start: startOwnCluster },
  { drivers: "embedded", start: startOwnDev },
];

let emptyFolder: Promise<string> | undefined;

/** A folder for `copyOf`. It is made once in each process, and removed after it. */
export function emptyDatabase() {
  emptyFolder ??= startPostgres().then((first) => first.shutDown().then(() => first.dir));
  return emptyFolder;
}

const startEmptyPostgres = async () => startPostgres({ copyOf: await emptyDatabase() });

export async function startOwnCluster(t: TestContext, options: ClusterOptions = {}) {
  const { routers = 2, orchestrators, proxied = [], nodeFlags } = options;
  const starting = [(options.startRedis ?? startRedis)(options.redis), startNats(options.nats), startEmptyPostgres()];
  const [redis, nats, postgres] = await allOrNone(starting);
  t.onTestFinished(async () => void (await Promise.all([redis.stop(), nats.stop(), postgres.stop()])));
  const servers = { redis, nats, postgres };
  await options.prepare?.(servers);
  const proxies = {};
  const env = { ...timings, ...options.env };
  for (const [name, { url }] of Object.entries(servers)) {
    if (proxied.includes(name)) proxies[name] = await proxyTo(t, url);
    env[`REACH_${name.toUpperCase()}_URL`] = proxies[name]?.url ?? url;
  }
  const services = await startServices({ env, nodeFlags, orchestrators, routerPorts: Array(routers).fill(0) });
  for (const member of services.members) own(t, member);

  return {
    ...servers,
    ...clientsOf(t, services.routers),
    proxies,
    registry: services.registry,
    hub: services.hub,
    orchestrators: services.orchestrators,

    startService: async (service: string, more = {}, options = {}) =>
      own(t, await startService(service, { ...options, env: { ...env, ...services.settings, ...more } })),

    /** The names of the services that gRPC health calls not ready. It throws if one has died. */
    async notReady() {
      const serving = await Promise.all(services.members.map(isServing));
      return services.members.filter((_, i) => !serving[i]).map(({ name }) => name);
    },
  };
}

async function startOwnDev(t: TestContext, { env, nodeFlags }: Options = {}) {
  const options = { env: { ...timings, ...env }, nodeFlags: [...pgliteFlags, ...(nodeFlags?.("dev") ?? [])] };
  return clientsOf(t, [await withSettings(own(t, spawnReach(["dev", "--ephemeral", "--port", "0"], options)))]);
}

function clientsOf(t: TestContext, routers) {
  const urls: string[] = routers.map(({ url }) => url);
  async function join(url = urls, options = {}) {
    const mesh = await connect({ url, ...options });
    t.onTestFinished(() => mesh.close({ timeoutMs: 0 }));
    return mesh;
  }

  return {
    routers,
    urls,
    join,
    proxyTo: (url: string) => proxyTo(t, url),

    /** A `caller` on the first router and a `host` on the last, so that everything crosses between replicas. */
    async joinBoth() {
      const [caller, host] = await Promise.all([join(), join(urls.toReversed())]);
      const serve = (capabilities, card = {}) => host.serve({ name: "worker", capabilities, onError() {}, ...card });
      return { caller, host, serve };
    },

    /** Runs the text of a module, with `REACH_URL` set. */
    run(program: string, env = {}, nodeFlags: string[] = []) {
      const args = [...nodeFlags, "--input-type=module", "-e", program];
      return own(t, startChild(process.execPath, args, { env: { REACH_URL: urls.join(","), ...env } }));
    },
  };
}

/** The process ends with the test, and shows its last words if that fails. */
function own({ onTestFinished, onTestFailed }: TestContext, child) {
  onTestFinished(async () => void (await child.stop("SIGKILL")));
  onTestFailed(() => console.error(`${child.name}:\n${child.output().slice(-3000)}`));
  return child;
}

async function proxyTo({ onTestFinished }: TestContext, url: string) {
  const proxy = await startProxy(url);
  onTestFinished(() => proxy.close());
  return proxy;
}

async function isServing({ name, url }) {
  const channel = new Channel(name, url);
  const options = { principal: { namespace: "default", identity: "tester" }, timeoutMs: 30_000 };
  const { status } = await channel.unary(Health.method.check, {}, options).finally(() => channel.close());
  return status === ServingStatus.SERVING;
}
