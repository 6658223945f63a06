import { type Query, queryText } from "./address.ts";
import { session } from "./session.ts";

/** A refusal or a failure, with the mesh's own reason and words. */
export class Problem extends Error {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

export interface Sending {
  method?: "GET" | "POST" | "DELETE";
  query?: Query | undefined;
  /** JSON text. */
  body?: string | undefined;
  headers?: Record<string, string> | undefined;
  signal?: AbortSignal | undefined;
}

/** Asks the gateway that served the page. `route` is what follows `/v1`. */
export async function send(route: string, { query, headers, ...request }: Sending = {}): Promise<Response> {
  const { token, namespace, identity } = session;
  const who = {
    ...(token ? { authorization: `Bearer ${token}` } : { "reach-identity": encodeURIComponent(identity) }),
    ...(namespace && { "reach-namespace": encodeURIComponent(namespace) }),
  };
  const response = await fetch(`v1${route}${queryText(query)}`, { ...request, headers: { ...who, ...headers } }).catch(
    () => {
      throw new Problem("UNAVAILABLE", "the gateway does not answer");
    },
  );
  if (response.ok) return response;
  // A proxy answers in its own way for a gateway that is down.
  const { reason = "UNAVAILABLE", detail = `the gateway's address answers with status ${response.status}` } =
    await response.json().catch(() => ({}));
  throw new Problem(reason, detail);
}

export async function post<Reply>(route: string, body?: string, headers?: Record<string, string>): Promise<Reply> {
  return (await send(route, { method: "POST", body, headers })).json();
}
