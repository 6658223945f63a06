import { Hono } from "hono";
import { callerOf } from "../callers/caller.ts";
import type { Env, Parts, Routes } from "../parts.ts";
import { documentOf } from "./document.ts";

export function openApiRoutes({ meshOf, baseUrlOf, settings: { authenticates } }: Parts): Routes {
  return new Hono<Env>().get("/", async (context) => {
    const caller = callerOf(context);
    // A client that is generated during a deploy must not lack the agent that was restarting.
    const capabilities = await (await meshOf(context, caller)).callable({ offline: true });
    return Response.json(
      documentOf(capabilities, { baseUrl: baseUrlOf(context), authenticates, namespace: caller.namespace }),
    );
  });
}
