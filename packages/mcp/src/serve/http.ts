// Streamable HTTP. Each request has a server of its own, made for its caller.
import {
  createMcpHandler,
  isInitializeRequest,
  isJSONRPCRequest,
  isJsonContentType,
  isLegacyRequest,
  PARSE_ERROR,
} from "@modelcontextprotocol/server";
import { changeStream, newSessionId, sessionHeader, sessionOf, takeAside } from "./http-2025.ts";
import { findOffer, watchOffers } from "./offers.ts";
import { MeshServer } from "./server.ts";
import type { Visit } from "./visit.ts";

export { selectionOf } from "./visit.ts";

export interface Exchange {
  /** Its body is not read. Its signal aborts once the response has closed, whether or not that was finished. */
  request: Request;
  /** The body, parsed; undefined if there is none. */
  message: unknown;
}

export async function answer(visit: Visit & { stopping: AbortSignal }, exchange: Exchange): Promise<Response> {
  const { request, message } = exchange;
  const sessionId = request.headers.get(sessionHeader);
  if (request.method === "GET" && sessionId) return changeStream(visit, untilClosedOrStopping(visit, request));
  const isLegacy = await isLegacyRequest(request, message);
  const isJson = isJsonContentType(request.headers.get("content-type"));
  if (isLegacy && isJson && (await takeAside(visit, sessionId, message))) return new Response(null, { status: 202 });

  const asked = !isLegacy && isJSONRPCRequest(message) ? message : undefined;
  const tool = asked?.method === "tools/call" ? asked.params?.name : undefined;
  // Whatever is wrong with it, the call itself finds out and says.
  const expected =
    typeof tool === "string" && visit.selection.mode === "list"
      ? await findOffer(visit, tool).catch(() => undefined)
      : undefined;
  const handler = createMcpHandler(
    () => {
      const session = isLegacy ? sessionOf(sessionId, () => server.server.transport) : undefined;
      const server: MeshServer = new MeshServer({ ...visit, session }, expected);
      return server;
    },
    // A stream has keep-alives, without which proxies and clients would give up on a long call.
    { responseMode: tool === undefined ? "auto" : "sse" },
  );

  if (asked?.method === "subscriptions/listen") {
    const over = untilClosedOrStopping(visit, request);
    over.addEventListener("abort", handler.close);
    await watchOffers(visit, over, () => handler.notify.toolsChanged(), handler.close);
  }
  const response = await handler.fetch(request, { parsedBody: message });
  if (isLegacy && response.ok && isInitializeRequest(message)) {
    response.headers.set(sessionHeader, newSessionId(message));
  }
  return response;
}

/** The reply to a body that is not JSON. */
export function unparsed({ message }: Error): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code: PARSE_ERROR, message } }, { status: 400 });
}

/** `AbortSignal.any` is avoided: on Node 20 it leaks into a signal that lives long. */
function untilClosedOrStopping({ stopping }: { stopping: AbortSignal }, { signal }: Request): AbortSignal {
  const over = new AbortController();
  for (const cause of [stopping, signal]) {
    if (cause.aborted) over.abort();
    cause.addEventListener("abort", () => over.abort(), { signal: over.signal });
  }
  return over.signal;
}
