import { Hono } from "hono";
import type { Env, Parts, Routes } from "../parts.ts";

/** Mounted at /a2a. A2A's SDK is loaded by the first request. */
export function a2aRoutes(parts: Parts): Routes {
  return new Hono<Env>().all("/*", async (context) => (await import("./respond.ts")).respond(context, parts));
}
