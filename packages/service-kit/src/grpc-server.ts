import { BlockList, isIPv6 } from "node:net";
import { type Limits, messageOf, methodDefinition, pause, ReachError } from "@agent-reach/protocol";
import { Health, HealthCheckResponse_ServingStatus as ServingStatus } from "@agent-reach/protocol/health";
import { logVerbosity, Server, ServerCredentials, setLogVerbosity } from "@grpc/grpc-js";
import { Doorkeeper } from "./access/doorkeeper.ts";
import { GrpcHandlers } from "./grpc-handlers.ts";
import type { Log } from "./log.ts";
import type { Metric } from "./metrics.ts";
import { clearText, turnTlsOn, withPortCheckup } from "./port-checkup.ts";
import { addReflection } from "./reflection.ts";
import { requestDecoder } from "./request-decoder.ts";
import { RpcCounts } from "./rpc-counts.ts";
import { RenewableCredentials, type ServerTls } from "./server-tls.ts";
import { type Route, route, type Service } from "./service.ts";

export interface ListenOptions {
  host: string;
  /** 0 picks a free one. */
  port: number;
  /** Lets a service with no authentication listen beyond loopback. */
  allowUnauthenticatedRemote?: boolean | undefined;
}

interface ServerSettings {
  limits: Limits;
  log: Log;
  adminTokens: readonly string[];
  tls?: ServerTls | undefined;
}

export interface GrpcServer {
  /** `host:port`. */
  address: string;
  metrics(): Metric[];
  /** Stops being ready, and ends open streams at once, and other calls by the shutdown deadline. */
  stop(): Promise<void>;
}

const loopback = new BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

export function isLoopback(host: string): boolean {
  return host === "localhost" || loopback.check(host, isIPv6(host) ? "ipv6" : "ipv4");
}

export function checkListenOptions({ host, allowUnauthenticatedRemote }: ListenOptions, authenticates: boolean): void {
  if (authenticates || allowUnauthenticatedRemote || isLoopback(host)) return;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `the mesh has no authentication, so anyone who reaches ${host} could read and run any task; ` +
      "set REACH_ADMIN_TOKEN, listen on 127.0.0.1, or pass --allow-unauthenticated-remote on a network that you trust",
  );
}

export function warnIfInTheClear(
  { host }: ListenOptions,
  authenticates: boolean,
  tls: ServerTls | undefined,
  log: Log,
): void {
  if (authenticates && !tls && !isLoopback(host))
    log.warn(`it listens on ${host} with no TLS, so ${clearText}; ${turnTlsOn}`);
}

/** Serves the routes, with gRPC health and reflection. */
export async function serveGrpc(
  service: Omit<Service, "stop">,
  listen: ListenOptions,
  { limits, log, adminTokens, tls }: ServerSettings,
): Promise<GrpcServer> {
  // grpc-js would print a failure to bind, which is reported below with its next step.
  if (process.env.GRPC_VERBOSITY === undefined) setLogVerbosity(logVerbosity.NONE);
  const server = new Server({
    // A frozen client's connection would otherwise stay for good.
    "grpc.keepalive_time_ms": limits.heartbeatMs,
    "grpc.keepalive_timeout_ms": limits.leaseMs,
    "grpc.enable_channelz": 0,
    "grpc-node.flow_control_window": 8 * 1024 * 1024,
  });
  const counts = new RpcCounts([...service.routes.flatMap((own) => own.service.methods), ...Health.methods]);
  const handlers = new GrpcHandlers(log, new Doorkeeper(adminTokens, service), (act) => {
    counts.count(act);
    service.witness?.(act);
  });
  const protection = { exposed: !isLoopback(listen.host), authenticates: adminTokens.length > 0, tls };
  const routes = [
    ...service.routes.map((own) => withPortCheckup(own, protection)),
    healthRoute(() => !handlers.draining && !service.barred?.() && service.ready()),
  ];
  for (const { service: descriptor, handlers: own } of routes) {
    server.addService(
      Object.fromEntries(
        descriptor.methods.map((method) => [
          method.localName,
          {
            ...methodDefinition(method),
            requestDeserialize: method.methodKind === "bidi_streaming" ? asBytes : requestDecoder(method),
          },
        ]),
      ),
      Object.fromEntries(
        descriptor.methods.map((method) => [method.localName, handlers.adapt(method, own[method.localName])]),
      ),
    );
  }
  addReflection(server, routes);

  const host = isIPv6(listen.host) ? `[${listen.host}]` : listen.host;
  const secure = tls && new RenewableCredentials(tls);
  const port = await new Promise<number>((resolve, reject) => {
    server.bindAsync(`${host}:${listen.port}`, secure ?? ServerCredentials.createInsecure(), (error, bound) => {
      if (!error) return resolve(bound);
      const cause = error.message.includes("EADDRINUSE")
        ? "the port is in use; stop the program that has it, or choose another with --port"
        : messageOf(error);
      reject(new ReachError("UNAVAILABLE", `cannot listen on ${host}:${listen.port}: ${cause}`));
    });
  });
  const unwatch = tls?.watch((material) => secure?.renew(material));
  return {
    address: `${host}:${port}`,
    metrics: () => counts.metrics(),
    async stop() {
      unwatch?.();
      const until = performance.now() + limits.shutdownMs;
      const [drained, closed] = [new AbortController(), new AbortController()];
      handlers.drain(() => drained.abort());
      await pause(limits.shutdownMs, drained.signal);
      // A keepalive would destroy a closing connection, with the replies that it has yet to send. grpc-js has no public
      // way to end them. In their place, a frozen client is waited for no longer than a lease.
      Reflect.set(server, "keepaliveTimeMs", -1);
      server.tryShutdown(() => closed.abort());
      await pause(Math.max(0, Math.min(limits.leaseMs, until - performance.now())), closed.signal);
      server.forceShutdown();
    },
  };
}

function healthRoute(ready: () => boolean): Route {
  const current = (): ServingStatus => (ready() ? ServingStatus.SERVING : ServingStatus.NOT_SERVING);
  return route(Health, {
    check: async () => ({ status: current() }),
    async *watch(_request, { signal }) {
      for (let sent: ServingStatus | undefined; !signal.aborted; await pause(250, signal)) {
        if (sent === current()) continue;
        sent = current();
        yield { status: sent };
      }
    },
  });
}

/** grpc-js holds sixteen frames of a stream that is not being read, so its handler decodes each as it takes it. */
function asBytes(frame: Buffer): Buffer {
  return frame;
}
