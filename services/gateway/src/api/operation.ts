// One description of each route serves to answer it and to write it into /openapi.json, so the two cannot drift.
import type { Reason } from "@agent-reach/protocol";
import type { VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { Caller } from "../callers/caller.ts";
import type { Parts, RequestContext } from "../parts.ts";
import type { Query, ValuesOf } from "./query.ts";

export type Schema = { readonly [keyword: string]: unknown };

export interface ApiRequest<Values = unknown> {
  context: RequestContext;
  parts: Parts;
  caller: Caller;
  mesh: VerbatimMesh;
  /** The id or the name in its path. */
  subject: string;
  query: Values;
}

export type RequestHeader =
  "Reach-Options" | "Idempotency-Key" | "Prefer" | "Last-Event-ID" | "traceparent" | "tracestate";

export interface Reply {
  description: string;
  /** By media type. */
  content?: Readonly<Record<string, Schema>>;
}

export interface Operation<Parameters extends Query = Query> {
  id: string;
  method: "get" | "post" | "delete";
  /** With at most one parameter: `{id}`, or `{capability}` at its end. */
  path: string;
  summary: string;
  query?: Parameters;
  headers?: readonly RequestHeader[];
  body?: { schema: Schema; required: boolean };
  replies: Readonly<Record<number, Reply>>;
  /** Besides those that any request can meet. */
  fails?: readonly Reason[];
  /** For a request that may show something else than a token. */
  admit?(context: RequestContext, parts: Parts, subject: string): Caller | undefined;
  handle(request: ApiRequest<ValuesOf<Parameters>>): Promise<Response>;
}

/** Types the query that `handle` is given. */
export function operation<Parameters extends Query>(described: Operation<Parameters>): Operation {
  return described as Operation;
}

export function jsonReply(description: string, schema: Schema): Reply {
  return { description, content: { "application/json": schema } };
}

/** For a `Location`, which must lead into the namespace that the request named. */
export function urlOf({ context, parts, caller: { namespace } }: ApiRequest, path: string): string {
  return parts.baseUrlOf(context) + path + (namespace === undefined ? "" : `?${new URLSearchParams({ namespace })}`);
}
