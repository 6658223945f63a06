import { callbacksPath, ReachError } from "@agent-reach/protocol";
import { Hono } from "hono";
import { routePath } from "hono/route";
import { cardPath, noAgentHere } from "./a2a/card-path.ts";
import { a2aRoutes } from "./a2a/routes.ts";
import { apiRoutes } from "./api/routes.ts";
import { callbackRoutes } from "./callbacks/routes.ts";
import { consoleRoutes } from "./console/routes.ts";
import { browserGuard } from "./guard.ts";
import { mcpRoutes } from "./mcp/routes.ts";
import { openApiRoutes } from "./openapi/routes.ts";
import type { Env, Parts, Routes } from "./parts.ts";
import { disclosed, problem } from "./problem.ts";

/** Every group of routes. Each has a folder, and fails by throwing a `ReachError`. */
export function createApp(parts: Parts): Routes {
  // Paths are matched as they were sent. Decoded, a name's line separator would end Hono's patterns.
  const app = new Hono<Env>({ getPath: ({ url }) => new URL(url).pathname });
  return (
    app
      // These come under any name and from anywhere: the URL is the credential.
      .route(callbacksPath, callbackRoutes(parts))
      .use(browserGuard(parts.settings))
      .route("/mcp", mcpRoutes(parts))
      .route("/a2a", a2aRoutes(parts))
      .route("/", apiRoutes(parts))
      .route("/", consoleRoutes())
      .route("/openapi.json", openApiRoutes(parts))
      .notFound((context) => noRoute(app, context.req.path))
      .onError((error, context) => {
        const warn = (message: string): void => {
          if (!context.env.outgoing.destroyed) parts.log.warn({ route: routePath(context) }, message);
        };
        return problem(disclosed(error, { warn }));
      })
  );
}

/** A path can hold a secret, so neither a reply nor the log repeats one. */
function noRoute({ router }: Routes, path: string): Response {
  if (path === cardPath) return problem(noAgentHere());
  const allowed = ["GET", "POST", "PUT", "DELETE"].filter((method) =>
    router.match(method, path)[0].some(([[, route]]) => route.method === method),
  );
  if (allowed.length === 0)
    return problem(new ReachError("NOT_FOUND", "the gateway has no such route; see /openapi.json"));
  const refusal = new ReachError("INVALID_ARGUMENT", `this route takes ${allowed.join(" or ")}`);
  return problem(refusal, 405, { allow: allowed.join(", ") });
}
