import { ReachError } from "@agent-reach/protocol";
import { Health, HealthCheckResponse_ServingStatus as ServingStatus } from "@agent-reach/protocol/health";
import { Hono } from "hono";
import type { Env, Parts, Routes } from "../parts.ts";

/** For a load balancer: a gateway is of use only while a router is. */
export function healthRoutes({ routers }: Parts): Routes {
  return new Hono<Env>().get("/", async (context) => {
    const { status } = await routers.unary(Health.method.check, {}, { patienceMs: 0, signal: context.req.raw.signal });
    if (status !== ServingStatus.SERVING) throw new ReachError("UNAVAILABLE", "the router is not ready");
    return context.json({ ready: true });
  });
}
