import { randomBytes } from "node:crypto";
import type { RequestSpec } from "@agent-reach/config/http";
import { quote, traceparentOf } from "@agent-reach/protocol";
import type { CallingTask } from "./contract.ts";
import { filledPath, headerValue, isAbsent, type Named, pairsOf, percentEncoded } from "./escaping.ts";
import { invalidInput } from "./failure.ts";
import { bodyOf } from "./request-body.ts";
import type { Templates } from "./templates.ts";

/** It names no host, so nothing that goes into it can choose one. */
export interface HttpRequest {
  method: string;
  /** With its query. */
  path: string;
  /** By lower-case name. */
  headers: Readonly<Record<string, string>>;
  body?: Buffer | undefined;
}

/** More than servers take, and little enough to cost nothing. */
const maxHeadBytes = 64 * 1024;

/** Where nobody makes spans, the target is still told the trace, by which its logs can be matched with the mesh's. */
export function tracingHeaders({ requestId, traceId, traceContext }: CallingTask): Named {
  return [
    ["x-request-id", requestId],
    ["traceparent", traceContext?.traceparent ?? traceparentOf(traceId, randomBytes(8).toString("hex"), true)],
    ["tracestate", traceContext?.tracestate],
  ];
}

/** What lets a target drop a repeat, or one that comes late. A follow-up is neither, and has none of them. */
export function deliveryHeaders({ requestId, orderingKey, sequence }: CallingTask): Named {
  return [
    ["idempotency-key", requestId],
    ["x-ordering-key", orderingKey && encodeURIComponent(orderingKey)],
    ["x-sequence-number", sequence],
  ];
}

export function withQuery(path: string, pairs: readonly string[]): string {
  return pairs.length === 0 ? path : `${path}${path.includes("?") ? "&" : "?"}${pairs.join("&")}`;
}

/** Of `defaults` and then the spec's own headers, the last of a name that has a value is sent. */
export async function requestOf(spec: RequestSpec, templates: Templates, defaults: Named): Promise<HttpRequest> {
  const { method = "GET", params = {} } = spec;
  const filled = filledPath(spec.path ?? "", (name) =>
    Object.hasOwn(params, name) ? templates.value(params[name] as string, "params") : templates.inputField(name),
  );
  const written = [...new URLSearchParams(filled.split("?")[1]).keys()];
  const path = withQuery(filled, pairsOf(templates.named(spec.query, "the query"), spec.styles, "the query", written));

  const headers = new Map([
    ["user-agent", "agent-reach"],
    ["accept", "application/json, */*;q=0.8"],
    ["accept-encoding", "gzip, br"],
  ]);
  for (const [name, value] of [...defaults, ...templates.named(spec.headers, "the headers")]) {
    if (!isAbsent(value)) headers.set(name.toLowerCase(), headerValue(value, name));
  }
  const cookies = templates
    .named(spec.cookies, "the cookies")
    .flatMap(([name, value]) =>
      isAbsent(value) ? [] : `${name}=${percentEncoded(value, `the cookie ${quote(name)}`)}`,
    );
  if (cookies.length > 0) headers.set("cookie", cookies.join("; "));

  const headBytes = [...headers.values()].reduce((sum, { length }) => sum + length, path.length);
  if (headBytes > maxHeadBytes) {
    throw invalidInput(`the path, query and headers are ${headBytes} bytes, and the limit is ${maxHeadBytes}`);
  }
  const body = await bodyOf(spec, templates, headers.get("content-type"));
  if (body) headers.set("content-type", body.type);
  else headers.delete("content-type");
  return { method, path, headers: Object.fromEntries(headers), body: body?.bytes };
}
