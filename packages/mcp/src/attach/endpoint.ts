// A server on Streamable HTTP.
import {
  isJSONRPCRequest,
  isJSONRPCResponse,
  type RequestId,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";

export interface Endpoint {
  url: URL;
  headers: Record<string, string>;
}

/** Of the error that stands in for a reply which was cut off. It is outside the range that MCP and JSON-RPC assign. */
export const cutOffCode = -31_999;

/** The SDK follows a redirect only within the origin, so the headers go nowhere else. */
export async function httpTransport({ url, headers }: Endpoint): Promise<StreamableHTTPClientTransport> {
  const { Agent, fetch } = await import("undici");
  // Node's own fetch gives up on a reply that is silent for five minutes.
  const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  const patient = (to: string | URL, init?: RequestInit) => fetch(to, { ...(init as object), dispatcher });
  return new StreamableHTTPClientTransport(url, {
    requestInit: { headers },
    fetch: patient as unknown as typeof globalThis.fetch,
  });
}

/** The SDK leaves a request waiting when its stream ends with no reply. This fails it. The client must have connected. */
export function failCutRequests(transport: StreamableHTTPClientTransport): void {
  const waiting = new Set<RequestId | undefined>();
  const deliver = transport.onmessage;
  const send = transport.send.bind(transport);
  transport.onmessage = (message) => {
    if (isJSONRPCResponse(message)) waiting.delete(message.id);
    deliver?.(message);
  };
  transport.send = async (message, options) => {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return send(message, options);
    const { id } = message;
    const error = { code: cutOffCode, message: "the connection closed before the reply came" };
    const onRequestStreamEnd = (): void => {
      if (waiting.delete(id)) deliver?.({ jsonrpc: "2.0", id, error });
    };
    waiting.add(id);
    options?.requestSignal?.addEventListener("abort", () => waiting.delete(id));
    await send(message, { ...options, onRequestStreamEnd }).catch((failure) => {
      waiting.delete(id);
      throw failure;
    });
  };
}
