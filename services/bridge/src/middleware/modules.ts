import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Digits, isMap } from "@agent-reach/config/expressions";
import { messageOf, quote } from "@agent-reach/protocol";
import { type Middleware, PermanentError } from "@agent-reach/sdk";
import type { Log } from "@agent-reach/service-kit";

export const middlewareFailed = "MIDDLEWARE_FAILED";

/** `file` has no folder in it. Why it did not load goes to the log alone, since that tells of the bridge's disk. */
export async function loadModule(folder: string | undefined, file: string, log: Log): Promise<Middleware> {
  const refuse = (why: string): never => {
    throw new PermanentError(`the module ${quote(file)} ${why}; no request was sent`, { code: middlewareFailed });
  };
  if (!folder) return refuse("cannot be loaded, since REACH_MIDDLEWARE_DIR is not set where the bridge runs");
  const loaded: { default?: Middleware } & Middleware = await import(pathToFileURL(resolve(folder, file)).href).catch(
    (error) => {
      log.warn(`the middleware module ${quote(file)} cannot be loaded: ${messageOf(error)}`);
      return refuse("cannot be loaded from REACH_MIDDLEWARE_DIR, and the bridge's log says why");
    },
  );
  const middleware = loaded.default ?? loaded;
  const hooks = [middleware.request, middleware.response].filter((hook) => hook !== undefined);
  if (hooks.length > 0 && hooks.every((hook) => typeof hook === "function")) return middleware;
  return refuse('must export, by default, an object with the function "request", "response" or both');
}

/** A copy that a module may change, with JavaScript's own numbers. */
export function plain(value: unknown): unknown {
  if (value instanceof Digits) return /^-?\d{16,1000}$/.test(value.text) ? BigInt(value.text) : Number(value.text);
  if (Array.isArray(value)) return value.map(plain);
  return isMap(value) ? Object.fromEntries(Object.entries(value).map(([key, each]) => [key, plain(each)])) : value;
}
