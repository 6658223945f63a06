import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { text } from "node:stream/consumers";
import { EventSourceParserStream } from "eventsource-parser/stream";

/** A POST of this text, or of any other value as JSON. */
export const post = (body?: unknown, headers: Record<string, string> = {}, signal?: AbortSignal) => ({
  method: "POST",
  body: typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
  headers,
  signal,
});

export const streamed = { accept: "text/event-stream" };

export const jsonOf = async (response: Promise<Response> | Response) => (await response).json();

/** Such as "404 NOT_FOUND". */
export async function refusalOf(pending: Promise<Response> | Response) {
  const response = await pending;
  const body = await response.text();
  if (response.headers.get("content-type") !== "application/problem+json") return `${response.status} ${body}`;
  return `${JSON.parse(body).status === response.status && response.status} ${JSON.parse(body).reason}`;
}

export async function* eventsOf(response: Response) {
  const messages = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { id, event, data } of messages) yield { id, event, text: data, ...JSON.parse(data) };
}

/** Takes events up to one that `isLast` accepts, and leaves the stream open. */
export async function take(events: ReturnType<typeof eventsOf>, isLast = (_event) => false) {
  const taken = [];
  for (let next = await events.next(); !next.done; next = await events.next()) {
    taken.push(next.value);
    if (isLast(next.value)) break;
  }
  return taken;
}

export const isDelta = ({ event }) => event === "delta";
export const outline = (events) =>
  events.map(({ event, data, reason }) => reason ?? (event === "state" ? data.state : data));

/** For what `fetch` will not send, such as a Host. */
export async function rawRequest(base: string, { body, ...options }) {
  const [response] = await once(httpRequest(base, { agent: false, ...options }).end(body), "response");
  return new Response((await text(response)) || null, { status: response.statusCode, headers: response.headers });
}

/** A handler that says "one", waits to be let go, and says "two". */
export function heldHandler() {
  let [release, started] = [() => {}, (_id: string) => {}];
  const released = new Promise<void>((resolve) => (release = resolve));
  const held = {
    release,
    runs: 0,
    /** Gives the task's id. */
    started: new Promise<string>((resolve) => (started = resolve)),
    async handler(_input, task) {
      held.runs++;
      task.emit("one");
      started(task.id);
      await Promise.race([released, once(task.signal, "abort")]);
      task.emit("two");
      return "done";
    },
  };
  return held;
}
