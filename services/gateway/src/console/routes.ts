import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { Hono } from "hono";
import { compress } from "hono/compress";
import { etag } from "hono/etag";
import type { Env, Routes } from "../parts.ts";

const files = [
  { path: "/", name: "index.html", type: "text/html; charset=utf-8" },
  { path: "/console.js", name: "console.js", type: "text/javascript; charset=utf-8" },
  { path: "/console.css", name: "console.css", type: "text/css; charset=utf-8" },
  { path: "/console.svg", name: "console.svg", type: "image/svg+xml" },
];

/** The page holds a token and shows what agents wrote, so nothing may run in it, frame it or be reached from it. */
const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

/** The console's own files, which take no token. All that it shows, it asks of the public routes. */
export function consoleRoutes(): Routes {
  const routes = new Hono<Env>();
  for (const { path, name, type } of files) {
    routes.get(path, compress(), etag(), async (context) =>
      context.body(await readFile(createRequire(import.meta.url).resolve(`#console/${name}`), "utf8"), 200, {
        "content-type": type,
        "cache-control": "no-cache",
        "content-security-policy": policy,
        "cross-origin-opener-policy": "same-origin",
        "referrer-policy": "same-origin",
      }),
    );
  }
  return routes;
}
