// Services and drivers are imported where they are started, so that a process loads only those that it runs.
import type { Bus } from "@agent-reach/bus";
import type { Peer } from "@agent-reach/protocol";
import { localPeer, readModelEndpoint, type Service } from "@agent-reach/service-kit";
import type { Sql } from "@agent-reach/sql";
import type { Store } from "@agent-reach/store";
import { gateway } from "./gateway.ts";
import { dialable, type Host, type HostOptions, onHost, type Running, type Served } from "./host.ts";
import { onDemand } from "./on-demand.ts";

export interface Drivers {
  store: Store;
  bus: Bus;
  sql: Sql;
}

export async function registry(
  { life, limits, log }: Host,
  drivers: Pick<Drivers, "store" | "sql">,
  env: NodeJS.ProcessEnv,
): Promise<Service> {
  const { startRegistry } = await import("@agent-reach/registry");
  const { store, sql } = drivers;
  return life.stopping(await startRegistry({ store, sql, env, limits, log: log.child({ service: "registry" }) }));
}

export async function contextHub({ life, limits, log }: Host, { sql }: Pick<Drivers, "sql">): Promise<Service> {
  const { startContextHub } = await import("@agent-reach/context-hub");
  return life.stopping(await startContextHub({ sql, limits, log: log.child({ service: "context-hub" }) }));
}

export async function router(
  { life, limits, log, webhookHosts, env }: Host,
  { store, bus }: Pick<Drivers, "store" | "bus">,
  peers: { registry: Peer; hub: Peer },
): Promise<Service> {
  const { startRouter } = await import("@agent-reach/router");
  return life.stopping(
    await startRouter({ store, bus, ...peers, limits, webhookHosts, env, log: log.child({ service: "router" }) }),
  );
}

/** The caller stops it, as it does a bridge. */
export async function orchestrator(
  { limits, log, access, tls }: Host,
  url: string,
  env: NodeJS.ProcessEnv,
): Promise<Service> {
  const { startOrchestrator } = await import("@agent-reach/orchestrator");
  return startOrchestrator({
    url,
    token: access.keyOf("orchestrator"),
    tls: tls.client?.options ?? false,
    env,
    limits,
    log: log.child({ service: "orchestrator" }),
  });
}

export async function bridge(
  { limits, log, access, tls }: Host,
  url: string,
  env: NodeJS.ProcessEnv,
): Promise<Service> {
  const { startBridge } = await import("@agent-reach/bridge");
  return startBridge({
    url,
    token: access.keyOf("bridge"),
    tls: tls.client?.options ?? false,
    env,
    limits,
    log: log.child({ service: "bridge" }),
  });
}

/** A gateway by itself, whose one port speaks HTTP. */
export function serveGateway(options: HostOptions, routers: string): Promise<Running> {
  return onHost({ ...options, httpPort: undefined, name: "gateway" }, "info", async (host, front) => {
    await gateway(host, front, routers, options.env);
    const gatewayUrl = dialable(front.http.url);
    return { address: new URL(gatewayUrl).host, gatewayUrl };
  });
}

/** All in one process. Only the router's routes are served: it passes on those of the others that are for users. */
export async function allServices(host: Host, drivers: Drivers, env: NodeJS.ProcessEnv): Promise<Served> {
  // The orchestrator starts only when it is needed, which is too late to hear of a mistake.
  readModelEndpoint(env, "REACH_PLANNER");
  // So does the bridge.
  if (env.REACH_ALERT_WEBHOOK) (await import("@agent-reach/bridge")).checkAlertWebhook(env);
  const cards = await registry(host, drivers, env);
  const hub = await contextHub(host, drivers);
  const front = await router(host, drivers, { registry: localPeer(cards.routes), hub: localPeer(hub.routes) });
  return {
    routes: front.routes,
    authenticate: front.authenticate,
    witness: front.witness,
    ready: () => front.ready() && cards.ready() && hub.ready(),
    metrics: async () => (await Promise.all([front, cards, hub].map((part) => part.metrics?.() ?? []))).flat(),
    async listening(address, outside) {
      const inner = { ...host, tls: { ...host.tls, client: host.tls.own } };
      await gateway(inner, outside, address, env, { lazily: true });
      const gatewayUrl = dialable(outside.http.url);
      const withGateway = { ...env, REACH_GATEWAY_URL: env.REACH_GATEWAY_URL?.trim() || gatewayUrl };
      // The router, since only it knows of requests in plain words, and of webhooks.
      onDemand(host, localPeer(front.routes), "orchestrator", () => orchestrator(inner, address, env));
      onDemand(host, localPeer(front.routes), "bridge", () => bridge(inner, address, withGateway));
      return { gatewayUrl };
    },
  };
}
