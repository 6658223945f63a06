import { callbacksPath, ReachError } from "@agent-reach/protocol";
import { Hono } from "hono";
import { routePath } from "hono/route";
import { callbackRoutes } from "./callbacks/routes.ts";
import { healthRoutes } from "./health/routes.ts";
import type { Env, Parts, Routes } from "./parts.ts";
import { problem } from "./problem.ts";

/** Every group of routes. Each has a folder, and fails by throwing a `ReachError`. */
export function createApp(parts: Parts): Routes {
  return (
    new Hono<Env>()
      .route("/healthz", healthRoutes(parts))
      .route(callbacksPath, callbackRoutes(parts))
      // A path can hold a secret, so neither a reply nor the log repeats one.
      .notFound(() => problem(new ReachError("NOT_FOUND", "the gateway has no such route")))
      .onError((error, context) => {
        if (error instanceof ReachError && !isOwnTrouble(error)) return problem(error);
        if (!context.env.outgoing.destroyed) parts.log.warn({ route: routePath(context) }, error.message);
        return problem(
          error instanceof ReachError && error.reason !== "INTERNAL"
            ? new ReachError("UNAVAILABLE", "the gateway cannot use the mesh just now; send the request again")
            : new ReachError("INTERNAL", "the gateway failed; its log says why"),
        );
      })
  );
}

/** Such a message may name the mesh's addresses or keys, which are no business of an outside system. */
function isOwnTrouble({ reason }: ReachError): boolean {
  return ["UNAVAILABLE", "INTERNAL", "UNAUTHENTICATED", "PERMISSION_DENIED"].includes(reason);
}
