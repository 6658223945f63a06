import { callbacksPath, ReachError } from "@agent-reach/protocol";
import { Hono } from "hono";
import { routePath } from "hono/route";
import { a2aRoutes } from "./a2a/routes.ts";
import { callbackRoutes } from "./callbacks/routes.ts";
import { browserGuard } from "./guard.ts";
import { healthRoutes } from "./health/routes.ts";
import { mcpRoutes } from "./mcp/routes.ts";
import type { Env, Parts, Routes } from "./parts.ts";
import { disclosed, problem } from "./problem.ts";

/** Every group of routes. Each has a folder, and fails by throwing a `ReachError`. */
export function createApp(parts: Parts): Routes {
  return (
    new Hono<Env>()
      // These two come under any name and from anywhere: one tells nothing, and the other's URL is its credential.
      .route("/healthz", healthRoutes(parts))
      .route(callbacksPath, callbackRoutes(parts))
      .use(browserGuard(parts.settings))
      .route("/mcp", mcpRoutes(parts))
      .route("/a2a", a2aRoutes(parts))
      // A path can hold a secret, so neither a reply nor the log repeats one.
      .notFound(() => problem(new ReachError("NOT_FOUND", "the gateway has no such route")))
      .onError((error, context) => {
        const warn = (message: string): void => {
          if (!context.env.outgoing.destroyed) parts.log.warn({ route: routePath(context) }, message);
        };
        return problem(disclosed(error, { warn }));
      })
  );
}
