// One request to one endpoint, through its redirects and the renewal of a token, to a reply or a failure.
import type { Dispatcher } from "undici";
import { pathWithin } from "./allowed-hosts.ts";
import type { CallingTask, Reply } from "./contract.ts";
import type { Deadline } from "./deadline.ts";
import type { Endpoint } from "./endpoint.ts";
import { type Answer, exchange } from "./exchange.ts";
import { HttpFailure } from "./failure.ts";
import { refusalOf } from "./refusal.ts";
import { wholeBody } from "./reply-body.ts";
import { isStream, streamedBody } from "./reply-stream.ts";
import type { HttpRequest } from "./request.ts";
import type { Scrubber } from "./scrubber.ts";

export interface Conversation {
  connections: Dispatcher;
  endpoint: Endpoint;
  task: CallingTask;
  deadline: Deadline;
  maxReplyBytes: number;
}

const maxRedirects = 5;

export async function converse(conversation: Conversation, first: HttpRequest): Promise<Reply> {
  const { connections, endpoint, deadline } = conversation;
  let [request, redirects, mayRenew] = [first, 0, true];
  /** After a 303 the first request has had its effect, whatever becomes of those that follow. */
  let isDone = false;
  try {
    for (;;) {
      const { request: signed, scrubber, renew } = await endpoint.credentials.sign(request, deadline);
      const answer = await exchange(connections, endpoint.origin, signed, deadline);
      if (answer.status < 300) return await replyOf(answer, request, scrubber, conversation);
      if (answer.status === 401 && renew && mayRenew) {
        mayRenew = false;
        renew();
      } else if (isRedirect(answer, request)) {
        isDone ||= answer.status === 303;
        request = redirected(request, answer, ++redirects, scrubber);
      } else {
        throw await refusalOf(answer, scrubber);
      }
      await answer.discard();
    }
  } catch (error) {
    if (!isDone || !(error instanceof HttpFailure)) throw error;
    const message = `the request was answered with 303 See Other, and then ${error.message}`;
    throw new HttpFailure(error.code, message, { outcome: "done", passing: error.passing, details: error.details });
  }
}

/** A 301 or 302 does not say whether a write took place, and browsers' habit of turning it into a GET would hide that. */
function isRedirect({ status, headers }: Answer, { method }: HttpRequest): boolean {
  const followed = method === "GET" || method === "HEAD" ? [301, 302, 303, 307, 308] : [303, 307, 308];
  return headers.location !== undefined && followed.includes(status);
}

function redirected(
  request: HttpRequest,
  { origin, status, headers }: Answer,
  count: number,
  scrubber: Scrubber,
): HttpRequest {
  const facts = { outcome: "refused", passing: false, details: { status } } as const;
  const location = headers.location as string;
  const path = pathWithin(origin + request.path, location);
  if (path === undefined) {
    const there = scrubber.text(location, 200).replace(/[?#].*/s, "");
    const message = `${origin} redirects to ${there}, and a request never leaves its endpoint's scheme, host and port`;
    throw new HttpFailure("HOST_NOT_ALLOWED", message, facts);
  }
  if (count > maxRedirects)
    throw new HttpFailure("TOO_MANY_REDIRECTS", `${origin} redirects over ${maxRedirects} times`, facts);
  if (status !== 303 || request.method === "HEAD") return { ...request, path };
  const { "content-type": _type, "idempotency-key": _key, ...kept } = request.headers;
  return { method: "GET", path, headers: kept };
}

async function replyOf(
  answer: Answer,
  { path }: HttpRequest,
  scrubber: Scrubber,
  { maxReplyBytes, task }: Conversation,
): Promise<Reply> {
  // A session that was opened with a secret is as good as one.
  const headers = Object.entries(answer.headers).filter(([name]) => name !== "set-cookie");
  return {
    status: answer.status,
    headers: Object.fromEntries(headers.map(([name, value]) => [scrubber.text(name), scrubber.text(value)])),
    body: await (isStream(answer)
      ? streamedBody(answer, maxReplyBytes, scrubber, task)
      : wholeBody(answer, maxReplyBytes, scrubber)),
    url: answer.origin + scrubber.text(path.replace(/\?.*/s, "")),
  };
}
