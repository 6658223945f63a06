// The gateway's port, alone or beside a mesh's.
import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import type { Gateway } from "@agent-reach/gateway";
import { refuseUnreadable, serverOptions } from "@agent-reach/gateway/http-server";
import { readGatewaySettings } from "@agent-reach/gateway/settings";
import { messageOf, serviceKeyOf } from "@agent-reach/protocol";
import { isLoopback, type ListenOptions, type ServerTls } from "@agent-reach/service-kit";
import type { Lifetime } from "./lifetime.ts";
import type { Host } from "./services.ts";

/** Gives its URL. With `lazily`, none of its code is loaded until the first request. */
export async function gateway(
  { life, limits, log: hostLog, access, tls }: Host,
  listen: ListenOptions,
  url: string,
  env: NodeJS.ProcessEnv,
  { lazily = false } = {},
): Promise<string> {
  const log = hostLog.child({ service: "gateway" });
  const settings = readGatewaySettings(
    env,
    { authenticates: access.authenticates, local: isLoopback(listen.host) },
    log,
  );
  const ownKey = access.keyOf("gateway");
  const keys = ownKey ? [ownKey, ...access.adminTokens.slice(1).map((token) => serviceKeyOf(token, "gateway"))] : [];
  const stopping = new AbortController();
  let started: Promise<Gateway> | undefined;
  const start = (): Promise<Gateway> => {
    started ??= import("@agent-reach/gateway").then(({ startGateway }) =>
      startGateway({
        routers: { url, tls: tls.client?.options ?? false },
        keys,
        settings,
        stopping: stopping.signal,
        limits,
        log,
      }),
    );
    return started;
  };
  life.atEnd(async () => (await started?.catch(() => undefined))?.close());
  if (!lazily) await start();

  const server = serverOf(life, tls.server, (request, response) => {
    // A connection that is busy as the server closes would otherwise stay until it timed out.
    response.once("close", () => server.listening || server.closeIdleConnections());
    start().then(
      ({ listener }) => listener(request, response),
      (error) => {
        log.error(`the gateway could not start: ${messageOf(error)}`);
        response.writeHead(500).end();
      },
    );
  });
  const unused = unusedConnectionsOf(server, tls.server ? "secureConnection" : "connection");
  server.on("clientError", refuseUnreadable);
  await once(server.listen(listen.port, listen.host), "listening");
  life.atEnd(() => server.closeAllConnections());
  life.stopping({
    async stop() {
      const closed = once(server.close(), "close");
      stopping.abort();
      for (const socket of unused) socket.destroy();
      await closed;
    },
  });
  const { address, port } = server.address() as AddressInfo;
  return `${tls.server ? "https" : "http"}://${isIPv6(address) ? `[${address}]` : address}:${port}`;
}

/** Browsers and proxies open connections ahead of need. Node takes those for busy, so they would hold up a stop. */
function unusedConnectionsOf(server: Server, opened: "connection" | "secureConnection"): ReadonlySet<Socket> {
  const unused = new Set<Socket>();
  server.on(opened, (socket: Socket) => unused.add(socket.once("close", () => unused.delete(socket))));
  server.on("request", ({ socket }) => unused.delete(socket));
  return unused;
}

function serverOf(life: Lifetime, tls: ServerTls | undefined, listener: RequestListener): Server {
  if (!tls) return createServer(serverOptions, listener);
  const server = createSecureServer(
    { ...serverOptions, ...tls.demands, ...tls.material, handshakeTimeout: serverOptions.headersTimeout },
    listener,
  );
  life.atEnd(tls.watch((material) => server.setSecureContext(material)));
  return server;
}
