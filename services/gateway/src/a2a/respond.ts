import { createHash } from "node:crypto";
import { cardJsonOf, reply, Visit } from "@agent-reach/a2a/serve";
import { checkName, isBuiltIn, ReachError } from "@agent-reach/protocol";
import { idempotencyKeyOf, spanOf } from "../api/tasks/options.ts";
import { whenClosed } from "../closing.ts";
import { percentDecoded } from "../headers.ts";
import type { Parts, RequestContext } from "../parts.ts";
import { disclosed, statuses } from "../problem.ts";
import { cardPath, noAgentHere } from "./card-path.ts";
import { eventStream, keepAliveMs } from "./event-stream.ts";

const cardSeconds = 60;
const a2aType = "application/a2a+json";

export async function respond(context: RequestContext, parts: Parts): Promise<Response> {
  const { req, env } = context;
  const { pathname, searchParams } = new URL(req.url);
  const { capability, path } = placeOf(pathname);
  const given = { idempotencyKey: idempotencyKeyOf(context), traceContext: spanOf(context) };
  const visit = new Visit(await parts.meshOf(context), capability, endOf(context, parts), given);
  const kept = new URLSearchParams([...searchParams].filter(([name]) => name === "namespace" || name === "identity"));
  const url = `${parts.baseUrlOf(context)}/a2a/${encodeURIComponent(capability)}${kept.size > 0 ? `?${kept}` : ""}`;
  const reads = req.method === "GET" || req.method === "HEAD";
  if (reads && (path === "" || path === cardPath)) return card(context, await cardJsonOf(visit, url));

  const answer = await reply(
    {
      visit,
      url,
      method: req.method,
      path,
      query: req.query(),
      version: req.header("A2A-Version") ?? req.query("A2A-Version"),
      contentType: req.header("Content-Type"),
      readBody: async () => (await parts.bodies.read(context))?.text ?? "null",
    },
    (thrown) => {
      const error = disclosed(thrown, { warn: (message: string) => visit.signal.aborted || parts.log.warn(message) });
      return { error, status: statuses[error.reason] ?? 500 };
    },
  );
  if ("events" in answer) {
    // A client that has stopped reading is dropped, and does not hold up a stop. Keep-alives spare any other.
    const { outgoing } = env;
    outgoing.setTimeout(Math.max(4 * parts.limits.leaseMs, 4 * keepAliveMs), () => outgoing.destroy());
    visit.signal.addEventListener("abort", () => outgoing.writableNeedDrain && outgoing.destroy());
    return eventStream(answer.events, visit.signal);
  }
  const { status, body } = answer;
  const headers = {
    "content-type": path !== "" && req.header("Accept")?.includes(a2aType) ? a2aType : "application/json",
    ...(status === 401 && { "www-authenticate": "Bearer" }),
    ...((status === 429 || status === 503) && { "retry-after": "1" }),
  };
  return new Response(JSON.stringify(body), { status, headers });
}

/** From the path as it came, since a name may hold an encoded slash. */
function placeOf(pathname: string): { capability: string; path: string } {
  const [, , name = "", ...rest] = pathname.replace(/\/$/, "").split("/");
  const capability = percentDecoded("the capability's name", name);
  const path = rest.map((step) => `/${percentDecoded("the path", step)}`).join("");
  if (name === "" || isBuiltIn(capability) || `/${name}${path}` === cardPath) throw noAgentHere();
  checkName("the capability", capability);
  return { capability, path };
}

/** Aborts once the response has closed, or when the gateway stops. */
function endOf(context: RequestContext, { stopping }: Parts): AbortSignal {
  const over = new AbortController();
  const end = (): void => over.abort(new ReachError("UNAVAILABLE", "the request has ended"));
  if (stopping.aborted) end();
  stopping.addEventListener("abort", end, { signal: over.signal });
  whenClosed(context, end);
  return over.signal;
}

function card({ req }: RequestContext, json: string): Response {
  const etag = `"${createHash("sha256").update(json).digest("base64url")}"`;
  const headers = {
    etag,
    "cache-control": `private, max-age=${cardSeconds}`,
    vary: "Origin, Authorization, Reach-Namespace, Reach-Identity",
  };
  if (req.header("If-None-Match")?.includes(etag)) return new Response(null, { status: 304, headers });
  return new Response(json, { headers: { ...headers, "content-type": "application/json" } });
}
