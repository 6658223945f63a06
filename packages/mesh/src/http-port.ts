// The one HTTP port of a process. It is the first part to open and the last to close, so that probes are always answered.
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import { refuseUnreadable, serverOptions } from "@agent-reach/gateway/http-server";
import type { ListenOptions, ServerTls } from "@agent-reach/service-kit";
import type { Lifetime } from "./lifetime.ts";

export interface HttpPort {
  url: string;
  /** Sets who gets the requests that are not for a probe or for metrics. Until then they wait. */
  serve(listener: RequestListener): void;
}

/** `first` gives whether it has taken the request. */
export async function openHttpPort(
  life: Lifetime,
  listen: ListenOptions,
  tls: ServerTls | undefined,
  first: (request: IncomingMessage, response: ServerResponse) => boolean,
): Promise<HttpPort> {
  let rest: RequestListener | undefined;
  const waiting = new Map<ServerResponse, IncomingMessage>();
  const server = serverOf(life, tls, (request, response) => {
    if (first(request, response)) return;
    if (rest) return rest(request, response);
    waiting.set(response, request);
    response.once("close", () => waiting.delete(response));
  });
  // Node's own list lacks those whose handshake is under way.
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  server.on("clientError", refuseUnreadable);
  await once(server.listen(listen.port, listen.host), "listening");
  life.atEnd(async () => {
    const closed = once(server.close(), "close");
    for (const socket of sockets) socket.destroy();
    await closed;
  });
  const { address, port } = server.address() as AddressInfo;
  return {
    url: `${tls ? "https" : "http"}://${isIPv6(address) ? `[${address}]` : address}:${port}`,
    serve(listener) {
      rest = listener;
      for (const [response, request] of waiting) listener(request, response);
      waiting.clear();
    },
  };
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
