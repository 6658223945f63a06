// A whole mesh in this process, on the drivers that REACH_TEST_DRIVERS names, whose services can be stopped one by one.
import { randomBytes } from "node:crypto";
import { openMemoryBus } from "@agent-reach/bus";
import { Channel, type Limits, type Peer, ReachError } from "@agent-reach/protocol";
import { createLog, localPeer, readLimits, readWebhookHosts, type Service } from "@agent-reach/service-kit";
import { openMemoryStore } from "@agent-reach/store";
import { readAccess } from "../../packages/mesh/src/access.ts";
import { startService } from "../../packages/mesh/src/cluster.ts";
import { type Host, serve } from "../../packages/mesh/src/host.ts";
import { Lifetime } from "../../packages/mesh/src/lifetime.ts";
import { onDemand } from "../../packages/mesh/src/on-demand.ts";
import * as services from "../../packages/mesh/src/services.ts";
import { readTls } from "../../packages/mesh/src/tls.ts";
import { borrowDatabase } from "./spare-databases.ts";

/** Starts a service; again on the port that it had, if it has one. */
type Start = (port: number) => Promise<{ address?: string; stop(): Promise<void> }>;

const logging = { REACH_LOG_LEVEL: process.env.REACH_LOG_LEVEL || "silent" };
const loopback = (port: number) => ({ host: "127.0.0.1", port });

interface Options {
  routers?: number;
  limits?: Partial<Limits>;
  /** For every service, such as `REACH_ADMIN_TOKEN`. */
  env?: Record<string, string>;
}

export async function startTestMesh({ routers = 1, limits = {}, env: given }: Options = {}) {
  const env = { ...logging, ...given };
  const startParts = process.env.REACH_TEST_DRIVERS === "cluster" ? clusterParts : embeddedParts;
  const { stop, ...mesh } = await Lifetime.of(async (life) => {
    const { registry, hub, startRouter } = await startParts(life, readLimits({}, limits), env);
    const replicas = [];
    while (replicas.length < routers) replicas.push(await restartable(life, startRouter));
    const urls = replicas.map((replica) => replica.address);
    const gateway = await restartable(life, (port) =>
      startService("gateway", { listen: loopback(port), env: { ...env, REACH_URL: urls.join(",") }, limits }),
    );
    const gatewayUrl = `http://${gateway.address}`;
    const resident = (name: "orchestrator" | "bridge", start: typeof services.bridge) =>
      restartable(life, () =>
        Lifetime.of(async (own) => {
          const host = hostOf(own, readLimits({}, limits), env);
          const begin = () => start(host, urls.join(","), { REACH_GATEWAY_URL: gatewayUrl, ...env });
          // The registry knows nothing of webhooks, or of requests in plain words.
          if (name === "bridge" ? host.webhookHosts.length > 0 : "REACH_PLANNER_URL" in env)
            own.stopping(await begin());
          else onDemand(host, registry.peer, name, begin);
          return {};
        }),
      );
    const orchestrator = await resident("orchestrator", services.orchestrator);
    const bridge = await resident("bridge", services.bridge);
    return {
      urls,
      gatewayUrl,
      /** On the cluster drivers, where they have ports of their own. */
      innerUrls: { registry: registry.address, hub: hub.address },
      stopOrchestrator: orchestrator.stop,
      startOrchestrator: orchestrator.start,
      stopBridge: bridge.stop,
      startBridge: bridge.start,
      stopRouter: (index: number) => replicas[index].stop(),
      startRouter: (index: number) => replicas[index].start(),
      /** The hub as routers call it, to see what history holds. */
      hub: hub.peer,
      stopHub: hub.stop,
      startHub: hub.start,
      registry: registry.peer,
      stopRegistry: registry.stop,
      startRegistry: registry.start,
    };
  });
  return { ...mesh, close: stop };
}

function hostOf(life: Lifetime, limits: Limits, env: NodeJS.ProcessEnv): Host {
  const log = createLog(env.REACH_LOG_LEVEL);
  return {
    life,
    limits,
    log,
    access: readAccess(env, log),
    tls: readTls(env, log),
    webhookHosts: readWebhookHosts(env),
  };
}

/** Starting what runs, or stopping what does not, does nothing. */
async function restartable(life: Lifetime, start: Start) {
  let running: Awaited<ReturnType<Start>> | undefined = await start(0);
  const address = running.address ?? "";
  let last = Promise.resolve();
  const inTurn = (change: () => Promise<void>) => () => {
    last = last.then(change, change);
    return last;
  };
  return life.stopping({
    address,
    start: inTurn(async () => {
      running ??= await start(Number(address.split(":")[1]));
    }),
    stop: inTurn(async () => {
      await running?.stop();
      running = undefined;
    }),
  });
}

async function clusterParts(life: Lifetime, limits: Limits, given: NodeJS.ProcessEnv) {
  const env: Record<string, string | undefined> = {
    ...given,
    REACH_MESH_NAME: `test_${randomBytes(8).toString("hex")}`,
    REACH_REDIS_URL: process.env.REACH_TEST_REDIS_URL,
    REACH_NATS_URL: process.env.REACH_TEST_NATS_URL,
    REACH_POSTGRES_URL: process.env.REACH_TEST_POSTGRES_URL,
  };
  life.atEnd(() => removeStoredData(env));
  const starter = (name) => (port: number) => startService(name, { listen: loopback(port), env, limits });
  const registry = await restartable(life, starter("registry"));
  const hub = await restartable(life, starter("context-hub"));
  env.REACH_REGISTRY_URL = registry.address;
  env.REACH_CONTEXT_HUB_URL = hub.address;
  const { access, tls } = hostOf(life, limits, env);
  const withPeer = (name: string, service) => ({
    ...service,
    peer: life.closing(new Channel(name, service.address, { token: () => access.keyOf("router"), tls: tls.client })),
  });
  return {
    registry: withPeer("the registry", registry),
    hub: withPeer("the context hub", hub),
    startRouter: starter("router"),
  };
}

async function embeddedParts(life: Lifetime, limits: Limits, env: NodeJS.ProcessEnv) {
  const drivers = {
    sql: life.closing(await borrowDatabase(limits)),
    store: life.closing(await openMemoryStore({})),
    bus: life.closing(await openMemoryBus({ limits })),
  };

  async function behindLocalPeer(name: string, start: (host: Host, on: typeof drivers) => Promise<Service>) {
    let current: { peer: Peer; stopped: AbortSignal };
    const service = await restartable(life, () =>
      Lifetime.of(async (own) => {
        const { routes } = await start(hostOf(own, limits, env), drivers);
        const stopping = new AbortController();
        own.atEnd(() => stopping.abort(new ReachError("UNAVAILABLE", `${name} is stopped`)));
        current = { peer: localPeer(routes), stopped: stopping.signal };
        return {};
      }),
    );
    return { ...service, peer: stoppablePeer(() => current) };
  }

  const registry = await behindLocalPeer("the registry", (host, on) => services.registry(host, on, env));
  const hub = await behindLocalPeer("the context hub", services.contextHub);
  const startRouter = (port: number) =>
    serve({ listen: loopback(port), env, limits }, "silent", (host) =>
      services.router(host, drivers, { registry: registry.peer, hub: hub.peer }),
    );
  return { registry, hub, startRouter };
}

/** Fails as a stopped server does: new calls are refused, and open streams end. */
function stoppablePeer(current: () => { peer: Peer; stopped: AbortSignal }): Peer {
  return {
    async unary(method, request, options) {
      const { peer, stopped } = current();
      stopped.throwIfAborted();
      return peer.unary(method, request, options);
    },
    async *stream(method, request, options) {
      const { peer, stopped } = current();
      stopped.throwIfAborted();
      const signal = AbortSignal.any(options.signal ? [stopped, options.signal] : [stopped]);
      try {
        yield* peer.stream(method, request, { ...options, signal });
      } finally {
        stopped.throwIfAborted();
      }
    },
  };
}

/** The servers may be ones that outlive the test run. */
export async function removeStoredData(env: Record<string, string | undefined>) {
  const mesh = env.REACH_MESH_NAME;
  const [{ Redis }, { connect }, { Client }] = await Promise.all([import("ioredis"), import("nats"), import("pg")]);
  const { stop } = await Lifetime.of(async (life) => {
    const redis = new Redis(env.REACH_REDIS_URL);
    life.atEnd(() => redis.disconnect());
    for await (const keys of redis.scanStream({ match: `${mesh}:*`, count: 5_000 })) {
      if (keys.length > 0) await redis.unlink(keys);
    }

    const { streams } = await life.closing(await connect({ servers: env.REACH_NATS_URL })).jetstreamManager();
    for await (const name of streams.names(`${mesh}.>`)) await streams.delete(name);

    const postgres = new Client(env.REACH_POSTGRES_URL);
    await postgres.connect();
    life.atEnd(() => postgres.end());
    await postgres.query(`drop schema if exists ${mesh} cascade`);
    return {};
  });
  await stop();
}
