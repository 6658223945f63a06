import { setMaxListeners } from "node:events";
import type { RequestListener } from "node:http";
import { hashOf, messageOf, ReachError } from "@agent-reach/protocol";
import type { ConnectOptions } from "@agent-reach/sdk";
import { connectVerbatim, openConnection, type VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { Metric } from "@agent-reach/service-kit";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { createApp } from "./app.ts";
import { Bodies } from "./bodies.ts";
import { callerOf, noToken } from "./callers/caller.ts";
import { Pool } from "./callers/pool.ts";
import { whenClosed } from "./closing.ts";
import { whyNotReady } from "./health/readiness.ts";
import { RequestCounts } from "./health/request-counts.ts";
import type { Parts } from "./parts.ts";
import { problem } from "./problem.ts";

export interface GatewayOptions extends Pick<Parts, "keys" | "settings" | "stopping" | "limits" | "log"> {
  routers: Pick<ConnectOptions, "url" | "tls">;
}

/** It keeps nothing, so any replica can take any request. Its port is its host's to open. */
export interface Gateway {
  listener: RequestListener;
  whyNotReady(): Promise<string | undefined>;
  metrics(): Metric[];
  close(): Promise<void>;
}

/** How long a caller's connection to the routers outlasts their last request. */
const idleMs = 60_000;

export function startGateway(options: GatewayOptions): Gateway {
  const { keys, settings, stopping, limits } = options;
  setMaxListeners(0, stopping);
  const routers = openConnection({ ...options.routers, token: keys[0], identity: "reach.gateway" });
  const meshes = new Pool<VerbatimMesh>({ size: limits.maxGatewayCallers, idleMs });
  const app = createApp({
    ...options,
    routers,
    bodies: new Bodies(limits),
    async meshOf(context, { token, namespace, identity } = callerOf(context)) {
      if (settings.authenticates && token === undefined) throw noToken(context);
      // A token alone says who its holder is, who could otherwise fill the pool with names.
      const caller = { token, namespace, identity: settings.authenticates ? undefined : identity };
      const key = hashOf(JSON.stringify(caller)).toString("base64");
      // With no variables: a REACH_TOKEN of this process must not be lent to a caller who has none.
      const { item, giveBack } = meshes.borrow(key, () => connectVerbatim({ ...options.routers, ...caller }, {}));
      // A connection that a router has refused stays so, though its token may count again, as after a restore.
      whenClosed(context, () => giveBack(context.env.outgoing.statusCode === 401));
      return item;
    },
    baseUrlOf: (context) => settings.publicUrl ?? new URL(context.req.url).origin,
  });
  const requests = new RequestCounts(app);
  const respond = (request: Request, bindings: unknown): Response | Promise<Response> => {
    requests.watch(request, (bindings as HttpBindings).outgoing);
    return app.fetch(request, bindings as HttpBindings);
  };
  return {
    whyNotReady: () => whyNotReady({ routers, log: options.log }),
    metrics: () => requests.metrics(),
    listener: getRequestListener(respond, {
      // It may share its process with a user's program, whose Request and Response must stay Node's.
      overrideGlobalObjects: false,
      // Node discards a body that is left unread, and keeps the connection fit for the next request.
      autoCleanupIncoming: false,
      errorHandler: (error) =>
        problem(new ReachError("INVALID_ARGUMENT", `the request is malformed: ${messageOf(error)}`)),
    }),
    async close() {
      routers.close();
      await meshes.close();
    },
  };
}
