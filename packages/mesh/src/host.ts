// What a process has whichever services it runs: its settings, its two ports and its lifetime.
import { once } from "node:events";
import { createServer } from "node:net";
import { type Limits, messageOf, pause, ReachError, type TlsOptions } from "@agent-reach/protocol";
import {
  checkListenOptions,
  createLog,
  type ListenOptions,
  type Log,
  readLimits,
  readWebhookHosts,
  type Service,
  serveGrpc,
  warnIfInTheClear,
} from "@agent-reach/service-kit";
import { type Access, readAccess } from "./access.ts";
import { type HttpPort, openHttpPort } from "./http-port.ts";
import { Lifetime } from "./lifetime.ts";
import { Monitor } from "./monitoring/monitor.ts";
import { monitoringRoutes, noOtherRoute } from "./monitoring/routes.ts";
import { readScraperCheck } from "./monitoring/scrapers.ts";
import { readTls, type Tls } from "./tls.ts";

export interface Running {
  /** `host:port`. */
  address: string;
  /** With which this process can call that address. */
  tls: TlsOptions | false;
  /** Of its probes and metrics. */
  httpUrl: string;
  /** Where this process's gateway listens, if it has one. */
  gatewayUrl?: string | undefined;
  /** Stops the port, then the services, then their drivers, in bounded time. A repeat is harmless. */
  stop(): Promise<void>;
}

/** What every part of one process is started with. */
export interface Host {
  life: Lifetime;
  limits: Limits;
  log: Log;
  access: Access;
  tls: Tls;
  webhookHosts: readonly string[];
  env: NodeJS.ProcessEnv;
}

/** What a process shows over HTTP, from before its services start until they have stopped. */
export interface Front {
  http: HttpPort;
  /** The address that it listens on. */
  host: string;
  monitor: Monitor;
}

export interface HostOptions {
  listen: ListenOptions;
  /** For probes and metrics, and in a whole mesh the gateway. By default a free one. */
  httpPort?: number | undefined;
  /** For `REACH_LOG_LEVEL`, the limits, and a service's addresses. */
  env: NodeJS.ProcessEnv;
  /** These win over `env`. */
  limits?: Partial<Limits> | undefined;
}

interface ServeOptions extends HostOptions {
  /** As its metrics name it. By default "all". */
  name?: string;
}

export interface Served extends Omit<Service, "stop"> {
  /** Starts what is a client of this process's own port, and so stops before it. */
  listening?(address: string, front: Front): Promise<{ gatewayUrl: string }>;
}

/** What the services' loops have left to finish in, if the clients used up their time. */
const windDownMs = 1_000;

/** Serves what `start` starts. A failure leaves nothing running. */
export function serve(
  options: ServeOptions,
  defaultLogLevel: string,
  start: (host: Host, monitor: Monitor) => Promise<Served>,
): Promise<Running> {
  const { listen, httpPort = 0 } = options;
  return onHost({ ...options, httpPort }, defaultLogLevel, async (host, front) => {
    const { http, monitor } = front;
    const { life, limits, log } = host;
    const { adminTokens } = host.access;
    const served = await start(host, monitor);
    const ready = (): boolean => monitor.phase !== "stopping" && served.ready();
    const { address, metrics } = life.stopping(
      await serveGrpc({ ...served, ready }, listen, { limits, log, adminTokens, tls: host.tls.server }),
    );
    monitor.checks(() => (served.ready() ? undefined : "it cannot use its data; its log says why"));
    monitor.reads(metrics);
    if (served.metrics) monitor.reads(served.metrics);
    if (!served.listening) http.serve(noOtherRoute);
    return { address, ...(await served.listening?.(dialable(address), front)) };
  });
}

/** An address that was listened on, as this machine can call it. */
export function dialable(address: string): string {
  return address.replace(/(?<![\d.])0\.0\.0\.0:/, "127.0.0.1:").replace("[::]:", "[::1]:");
}

/** With no `httpPort`, HTTP has the main one. */
export async function onHost(
  { listen, httpPort, env, limits: overrides, name = "all" }: ServeOptions,
  defaultLogLevel: string,
  start: (host: Host, front: Front) => Promise<Pick<Running, "address" | "gatewayUrl">>,
): Promise<Running> {
  const limits = readLimits(env, overrides);
  const log = createLog(env.REACH_LOG_LEVEL?.trim().toLowerCase() || defaultLogLevel);
  const access = readAccess(env, log);
  const tls = readTls(env, log);
  const webhookHosts = readWebhookHosts(env);
  const monitor = new Monitor(name);
  const routes = monitoringRoutes(monitor, readScraperCheck(env, access), log);
  checkListenOptions(listen, access.authenticates);
  warnIfInTheClear(listen, access.authenticates, tls.server, log);
  await checkPort(listen, "--port");
  if (httpPort) await checkPort({ ...listen, port: httpPort }, "--http-port");
  const running = await Lifetime.of(
    async (life) => {
      const http = await openHttpPort(life, { ...listen, port: httpPort ?? listen.port }, tls.server, routes);
      const started = await start(
        { life, limits, log, access, tls, webhookHosts, env },
        { http, monitor, host: listen.host },
      );
      monitor.phase = "running";
      life.atEnd(async () => {
        monitor.phase = "stopping";
        if (limits.stopDelayMs > 0) await pause(limits.stopDelayMs);
      });
      return { ...started, httpUrl: dialable(http.url) };
    },
    limits.stopDelayMs + limits.shutdownMs + windDownMs,
  );
  return { ...running, tls: tls.own?.options ?? false };
}

/** The gRPC port is bound last, when there is something to answer, but nobody should wait that long to hear it is taken. */
async function checkPort({ host, port }: ListenOptions, flag: string): Promise<void> {
  const probe = createServer((socket) => socket.destroy());
  try {
    await once(probe.listen(port, host), "listening");
  } catch (error) {
    const inUse = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    const cause = inUse ? "the port is in use by another program" : messageOf(error);
    throw new ReachError("UNAVAILABLE", `cannot listen on ${host}:${port}: ${cause}; choose another with ${flag}`);
  }
  await once(probe.close(), "close");
}
