import { Hono } from "hono";
import type { Env, Parts, Routes } from "../parts.ts";

/** Mounted at /mcp. */
export function mcpRoutes(_parts: Parts): Routes {
  return new Hono<Env>();
}
