import { Hono } from "hono";
import type { Env, Parts, Routes } from "../parts.ts";

/** Mounted at /a2a. */
export function a2aRoutes(_parts: Parts): Routes {
  return new Hono<Env>();
}
