import { type RequestSpec, splitUrl } from "@agent-reach/config/http";
import type { Dispatcher } from "undici";
import { pathWithin } from "./allowed-hosts.ts";
import type { Call, CallingTask, FollowUp, HttpAction, HttpTarget, Reply } from "./contract.ts";
import { converse } from "./conversation.ts";
import { type Deadline, within } from "./deadline.ts";
import { type Endpoint, ranked } from "./endpoint.ts";
import type { Named } from "./escaping.ts";
import { HttpFailure } from "./failure.ts";
import { deliveryHeaders, type HttpRequest, requestOf, tracingHeaders } from "./request.ts";
import { type InputSchema, Templates } from "./templates.ts";

const defaultTimeoutMs = 30_000;
const defaultMaxReplyBytes = 10 * 1024 * 1024;

/** They speak of the first request alone. */
const notForFollowUps = /^(content-|if-|idempotency-key$|accept$|prefer$)/i;

export class Target implements HttpTarget {
  readonly close: () => void;
  readonly #http: HttpAction["http"];
  readonly #schema: InputSchema | undefined;
  readonly #endpoints: readonly Endpoint[];
  readonly #connections: Dispatcher;

  constructor(
    { http, inputSchema }: HttpAction,
    endpoints: readonly Endpoint[],
    connections: Dispatcher,
    close: () => void,
  ) {
    this.#http = http.url === undefined ? http : { ...http, path: splitUrl(http.url).path };
    this.#schema = inputSchema === undefined ? undefined : JSON.parse(inputSchema);
    this.#endpoints = endpoints;
    this.#connections = connections;
    this.close = close;
  }

  async send(call: Call): Promise<Reply> {
    const { task, headers = {} } = call;
    const defaults = [...tracingHeaders(task), ...deliveryHeaders(task), ...Object.entries(headers)];
    const request = await requestOf(this.#http, new Templates(call, this.#schema), defaults);
    return this.#inTime(task, async (deadline) => {
      let failure: unknown;
      for (const endpoint of ranked(this.#endpoints)) {
        try {
          const placed = { ...request, path: endpoint.pathTo(request.path) };
          return await endpoint.measured(() => this.#converse(endpoint, placed, task, deadline));
        } catch (error) {
          failure = error;
          // Whether to repeat a request that has left is the mesh's decision, which counts attempts and keeps limits.
          const isUnsent = error instanceof HttpFailure && error.outcome === "unsent" && error.passing;
          if (!isUnsent || deadline.signal.aborted) break;
        }
      }
      throw failure;
    });
  }

  async follow(followUp: FollowUp): Promise<Reply> {
    const { task, after, location, headers = {} } = followUp;
    const endpoint = this.#endpointOf(after);
    const there = pathWithin(after, location ?? "");
    if (!endpoint || there === undefined) {
      const message = endpoint
        ? `${endpoint.origin} gave a URL on another scheme, host or port to follow up at, and a request never leaves its endpoint's`
        : `${new URL(after).origin} took the request, and is no longer an endpoint of the action`;
      throw new HttpFailure("HOST_NOT_ALLOWED", message, { outcome: "unsent", passing: false });
    }
    const given = followUp.request ?? {};
    const isPlaced = location !== undefined || given.path === undefined;
    // A URL from the target is no template, so its braces must not be filled.
    const path = isPlaced ? there.replace(/[{}]/g, encodeURIComponent) : given.path;
    const spec: RequestSpec = {
      cookies: this.#http.cookies,
      ...given,
      path,
      params: { ...this.#http.params, ...given.params },
    };
    const templates = new Templates(followUp, this.#schema);
    const request = await requestOf(spec, templates, [
      ...tracingHeaders(task),
      ...this.#inherited(templates),
      ...Object.entries(headers),
    ]);
    const placed = isPlaced ? request : { ...request, path: endpoint.pathTo(request.path) };
    return this.#inTime(task, (deadline) => this.#converse(endpoint, placed, task, deadline));
  }

  #endpointOf(url: string): Endpoint | undefined {
    const { origin, pathname } = new URL(url);
    const onOrigin = this.#endpoints.filter((each) => each.origin === origin);
    return onOrigin.find(({ basePath }) => `${pathname}/`.startsWith(`${basePath}/`)) ?? onOrigin[0];
  }

  /** The action's own headers, such as a version or a tenant. */
  #inherited(templates: Templates): Named {
    return Object.entries(this.#http.headers ?? {}).flatMap(([name, template]) => {
      try {
        return notForFollowUps.test(name) ? [] : [[name, templates.value(template, "the headers")] as const];
      } catch {
        // It names a variable that only the first request had.
        return [];
      }
    });
  }

  #inTime(task: CallingTask, work: (deadline: Deadline) => Promise<Reply>): Promise<Reply> {
    return within(this.#http.timeout ?? defaultTimeoutMs, task.signal, work);
  }

  #converse(endpoint: Endpoint, request: HttpRequest, task: CallingTask, deadline: Deadline): Promise<Reply> {
    const { maxReplyBytes = defaultMaxReplyBytes } = this.#http;
    return converse({ connections: this.#connections, endpoint, task, deadline, maxReplyBytes }, request);
  }
}
