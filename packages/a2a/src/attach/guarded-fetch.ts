// Every request to an outside agent passes through here, whatever its card or its replies point to.
import { messageOf, quote, retryAfterOf } from "@agent-reach/protocol";
import { PermanentError, RetryAfterError } from "@agent-reach/sdk";

export interface Reach {
  /** The only ones that are ever sent a request. */
  origins: ReadonlySet<string>;
  headers: Readonly<Record<string, string>>;
}

/** Of one reply, and of all that a task has produced. The SDK bounds each event of a stream to 4 MiB. */
export const maxReplyBytes = 32 * 1024 * 1024;
const maxRedirects = 5;

export function tooLarge(what: string): PermanentError {
  return new PermanentError(`${what} is over the limit of ${maxReplyBytes} bytes`, { code: "TOO_LARGE" });
}

export function notNamed(what: string, { origin }: URL): string {
  return `${what} ${quote(origin)}, which you did not name; if you trust it with the requests and their credentials, add --allow-origin ${origin}`;
}

export function guardedFetch({ origins, headers: own }: Reach): typeof fetch {
  return async (target, init) => {
    const headers = new Headers(init?.headers);
    for (const [name, value] of Object.entries(own)) headers.set(name, value);
    let url = new URL(target as string | URL);
    for (let redirects = 0; redirects <= maxRedirects; redirects++) {
      if (!origins.has(url.origin)) {
        throw new PermanentError(notNamed("the agent sent its caller on to", url), { code: "FORBIDDEN_ORIGIN" });
      }
      const response = await fetch(url, { ...init, headers, redirect: "manual" }).catch((error) => {
        throw init?.signal?.aborted
          ? error
          : new Error(`${url.origin} did not answer: ${messageOf(error.cause ?? error)}`);
      });
      const location = response.headers.get("location");
      // The others would turn a POST into a GET.
      const repeats = init?.method === "POST" ? [307, 308] : [301, 302, 303, 307, 308];
      if (!location || !repeats.includes(response.status)) return bounded(await accepted(response), headers);
      await response.body?.cancel();
      url = new URL(location, url);
    }
    throw new PermanentError(`the agent redirected a request more than ${maxRedirects} times`);
  };
}

/** The SDK would give these as plain errors, which tell nothing of whether to try again. */
async function accepted(response: Response): Promise<Response> {
  const { status } = response;
  if (![401, 403, 429].includes(status)) return response;
  await response.body?.cancel();
  if (status !== 429) {
    const message = `the agent refused the request with the status ${status}; attach it with credentials that it takes, by --bearer-env or --header-env`;
    throw new PermanentError(message, { code: status === 401 ? "UNAUTHENTICATED" : "PERMISSION_DENIED" });
  }
  const afterMs = retryAfterOf(Object.fromEntries(response.headers)) ?? 0;
  const message = "the agent answered 429 Too Many Requests";
  throw new RetryAfterError({ afterMs, message });
}

/** A stream that was asked for is read an event at a time, so it may go on for any length. */
function bounded(response: Response, asked: Headers): Response {
  const { body, ok, headers } = response;
  const types = [asked.get("accept"), headers.get("content-type")];
  if (!body || (ok && types.every((type) => type?.startsWith("text/event-stream")))) return response;
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes > maxReplyBytes) throw tooLarge("the agent's reply");
      controller.enqueue(chunk);
    },
  });
  return new Response(body.pipeThrough(counter), response);
}
