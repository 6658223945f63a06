import { hasReason } from "@agent-reach/protocol";
import { Hono } from "hono";
import { whenClosed } from "../closing.ts";
import type { Env, Parts, Routes } from "../parts.ts";
import { disclosed } from "../problem.ts";

/** Mounted at /mcp. */
export function mcpRoutes(parts: Parts): Routes {
  const { stopping, bodies, log } = parts;
  return new Hono<Env>().all("/", async (context) => {
    const [{ answer, selectionOf, unparsed }, mesh] = await Promise.all([
      import("@agent-reach/mcp/http"),
      parts.meshOf(context),
    ]);
    // A connection outlives its token, and a client must hear of that as a 401.
    const who = await mesh.whoami();
    const { req } = context;
    const selection = selectionOf({
      mode: req.query("mode"),
      only: req.queries("only"),
      except: req.queries("except"),
    });
    let message: unknown;
    try {
      if (req.method === "POST") message = JSON.parse((await bodies.read(context))?.text ?? "null");
    } catch (error) {
      if (hasReason(error, "INVALID_ARGUMENT")) return unparsed(error);
      throw error;
    }
    const closed = new AbortController();
    const request = new Request(req.url, { method: req.method, headers: req.raw.headers, signal: closed.signal });
    // A request's signal follows another only for as long as something holds the request, as this callback does.
    whenClosed(context, () => closed.abort(request.url));
    const disclose = (error: unknown) => disclosed(error, log);
    return answer({ mesh, who, selection, disclose, stopping }, { request, message });
  });
}
