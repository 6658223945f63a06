import type { RequestListener } from "node:http";
import type { ConnectOptions } from "@agent-reach/sdk";
import { openConnection } from "@agent-reach/sdk/verbatim";
import { getRequestListener } from "@hono/node-server";
import { createApp } from "./app.ts";
import type { Parts } from "./parts.ts";

export interface GatewayOptions extends Omit<Parts, "routers"> {
  routers: Omit<ConnectOptions, "namespace" | "identity">;
}

/** It keeps nothing, so any replica can take any request. Its port is its host's to open. */
export interface Gateway {
  listener: RequestListener;
  close(): void;
}

export function startGateway(options: GatewayOptions): Gateway {
  const routers = openConnection({ ...options.routers, identity: "reach.gateway" });
  const app = createApp({ ...options, routers });
  return {
    listener: getRequestListener(app.fetch, {
      // It may share its process with a user's program, whose Request and Response must stay Node's.
      overrideGlobalObjects: false,
      // Node discards a body that is left unread, and keeps the connection fit for the next request.
      autoCleanupIncoming: false,
    }),
    close: () => routers.close(),
  };
}
