// Keeps web pages from using the mesh through a browser that can reach it.
import { quote, ReachError } from "@agent-reach/protocol";
import type { MiddlewareHandler } from "hono";
import type { Env } from "./parts.ts";
import { allows, answersTo, type GatewaySettings } from "./settings.ts";

const preflightSeconds = 600;
const exposedHeaders = [
  "Content-Disposition",
  "Location",
  "Mcp-Protocol-Version",
  "Mcp-Session-Id",
  "Preference-Applied",
  "Reach-Duplicate",
  "Reach-Task-Id",
  "Retry-After",
  "WWW-Authenticate",
].join(", ");

export function browserGuard({ allowedHosts, allowedOrigins, publicUrl }: GatewaySettings): MiddlewareHandler<Env> {
  const publicOrigin = publicUrl && new URL(publicUrl).origin;
  return async (context, next) => {
    const { incoming, outgoing } = context.env;
    const { origin, "access-control-request-method": askedMethod } = incoming.headers;
    const { host, hostname } = new URL(context.req.url);
    // On Node's response, so that they hold whoever writes it.
    outgoing.setHeader("cache-control", "no-store");
    outgoing.setHeader("x-content-type-options", "nosniff");
    outgoing.setHeader("cross-origin-resource-policy", "same-origin");
    outgoing.setHeader("vary", "Origin");

    if (!answersTo(allowedHosts, hostname)) {
      const advice = "use its address or localhost, or add the name to REACH_ALLOWED_HOSTS";
      throw new ReachError(
        "PERMISSION_DENIED",
        `the gateway does not answer to the host ${quote(hostname)}; ${advice}`,
      );
    }
    if (origin === undefined) return next();
    if (!allows(allowedOrigins, origin)) {
      // The scheme is not compared, since a proxy may have ended TLS.
      if (origin === publicOrigin || URL.parse(origin)?.host === host) return next();
      const advice = "add that origin to REACH_ALLOWED_ORIGINS";
      throw new ReachError("PERMISSION_DENIED", `a page from ${quote(origin)} may not use the gateway; ${advice}`);
    }

    outgoing.setHeader("access-control-allow-origin", origin);
    outgoing.setHeader("access-control-expose-headers", exposedHeaders);
    if (incoming.method !== "OPTIONS" || askedMethod === undefined) return next();
    return context.body(null, 204, {
      "access-control-allow-methods": "GET, POST, PUT, DELETE",
      "access-control-allow-headers": incoming.headers["access-control-request-headers"] ?? "",
      "access-control-max-age": String(preflightSeconds),
    });
  };
}
