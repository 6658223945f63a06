import type { Bus } from "@agent-reach/bus";
import { defaultNamespace, ReachError } from "@agent-reach/protocol";
import { TokenLookupService } from "@agent-reach/protocol/token";
import { RemotePeer } from "@agent-reach/service-kit";
import type { Sql } from "@agent-reach/sql";
import type { Store } from "@agent-reach/store";
import { type Host, type HostOptions, type Running, serve } from "./host.ts";
import type { Monitor } from "./monitoring/monitor.ts";
import { readServerTls } from "./server-tls.ts";
import * as services from "./services.ts";
import {
  meshName,
  natsReplicas,
  peerAddresses,
  redisAccess,
  redisUrl,
  routerAddresses,
  serverUrl,
  waitReplicas,
} from "./settings.ts";

export type ServiceName = "registry" | "context-hub" | "router" | "orchestrator" | "bridge" | "gateway" | "all";
export type ServiceOptions = HostOptions;

const checksTokens: readonly ServiceName[] = ["registry", "context-hub", "router", "all"];

/** Half of it outlasts a request's default timeout, since one that is cut short may have had its effect. */
const bridgeShutdownMs = 70_000;
const greetingMs = 2_000;

/** One service, or all behind one port, on Redis, NATS and Postgres. */
export async function startService(name: ServiceName, options: ServiceOptions): Promise<Running> {
  const { env } = options;
  if (env.REACH_SERVICE_KEY?.trim() && !env.REACH_ADMIN_TOKEN?.trim() && checksTokens.includes(name)) {
    const message = `"${name}" checks its clients, for which REACH_SERVICE_KEY is not enough; set REACH_ADMIN_TOKEN`;
    throw new ReachError("INVALID_ARGUMENT", message);
  }
  const patient = name === "bridge" && !env.REACH_SHUTDOWN_MS?.trim();
  const limits = patient ? { shutdownMs: bridgeShutdownMs, ...options.limits } : options.limits;
  if (name === "gateway") return services.serveGateway(options, routerAddresses(env));
  return serve({ ...options, limits, name }, "info", async (host, monitor) => {
    const open = drivers(host, monitor, env);
    // Each case reads all its settings before it opens anything, so that a mistake is not hidden behind an outage.
    switch (name) {
      case "context-hub":
        return services.contextHub(host, { sql: await open.sql(serverUrl(env, "REACH_POSTGRES_URL")) });
      case "registry": {
        const [redis, postgres] = [redisUrl(env), serverUrl(env, "REACH_POSTGRES_URL")];
        return services.registry(host, { store: await open.store(redis), sql: await open.sql(postgres) }, env);
      }
      case "router": {
        const [redis, nats] = [redisUrl(env), serverUrl(env, "REACH_NATS_URL")];
        const key = host.access.keyOf("router");
        const credentials = { token: key === undefined ? undefined : () => key, tls: host.tls.client };
        const peers = {
          registry: host.life.closing(
            new RemotePeer("the registry", peerAddresses(env, "REACH_REGISTRY_URL"), host.limits, credentials),
          ),
          hub: host.life.closing(
            new RemotePeer("the context hub", peerAddresses(env, "REACH_CONTEXT_HUB_URL"), host.limits, credentials),
          ),
        };
        const greeted = greet(peers.registry);
        const own = { store: await open.store(redis), bus: await open.bus(nats) };
        const router = await services.router(host, own, peers);
        await greeted;
        monitor.checks(() => peers.registry.keyRefusal && "the registry has another REACH_ADMIN_TOKEN");
        // With no admin token, or another than the mesh's, it would let strangers at the tasks in the store.
        return { ...router, barred: () => peers.registry.keyRefusal };
      }
      case "orchestrator":
      case "bridge": {
        const start = name === "bridge" ? services.bridge : services.orchestrator;
        const resident = host.life.stopping(await start(host, routerAddresses(env), env));
        monitor.checks(() => (resident.ready() ? undefined : "it is not attached to a router; its log says why"));
        return resident;
      }
      case "all": {
        const [redis, nats] = [redisUrl(env), serverUrl(env, "REACH_NATS_URL")];
        const postgres = serverUrl(env, "REACH_POSTGRES_URL");
        const all = { store: await open.store(redis), bus: await open.bus(nats), sql: await open.sql(postgres) };
        return services.allServices(host, all, env);
      }
    }
  });
}

/** So that a refusal of the router's key is known before its first client comes. A router starts with no registry too. */
async function greet(registry: RemotePeer): Promise<void> {
  const options = { principal: { namespace: defaultNamespace, identity: "router" }, timeoutMs: greetingMs };
  await registry.unary(TokenLookupService.method.lookUpTokens, {}, options).catch(() => {});
}

interface Openers {
  store(url: string): Promise<Store>;
  bus(url: string): Promise<Bus>;
  sql(url: string): Promise<Sql>;
}

function drivers({ life, limits, log }: Host, monitor: Monitor, env: NodeJS.ProcessEnv): Openers {
  const common = { mesh: meshName(env), limits, warn: (message: string) => log.warn(message) };
  const redis = { ...common, waitReplicas: waitReplicas(env) };
  return {
    store: async (url) =>
      monitor.needs(
        "redis",
        life.closing(
          await (await import("@agent-reach/store")).openRedisStore({ url, access: redisAccess(env), ...redis }),
        ),
      ),
    async bus(url) {
      const creds = env.REACH_NATS_CREDS?.trim() || undefined;
      const nats = { ...common, url, creds, tls: readServerTls(env, "REACH_NATS"), replicas: natsReplicas(env) };
      return monitor.needs("nats", life.closing(await (await import("@agent-reach/bus")).openNatsBus(nats)));
    },
    async sql(url) {
      const postgres = { ...common, url, tls: readServerTls(env, "REACH_POSTGRES") };
      return monitor.needs("postgres", life.closing(await (await import("@agent-reach/sql")).openPostgres(postgres)));
    },
  };
}
