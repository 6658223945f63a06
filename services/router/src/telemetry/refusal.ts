// What the log says of a collector that does not take spans.
import { messageOf } from "@agent-reach/protocol";
import type { Collector } from "./settings.ts";

/** Any other part of a path may be a key. */
const commonSegment = /^(|v\d|api|traces?|otlp|otel|opentelemetry|collector|ingest|public)$/;

export function describeRefusal(collector: Collector, error: Error | undefined): string {
  const { url, protocol } = collector;
  const { code } = (error ?? {}) as { code?: string | number };
  const status = protocol !== "grpc" && typeof code === "number" ? code : undefined;
  const cause = [status, messageOf(error).trim()].filter(Boolean).join(" ") || `${code}`;
  const path = url.pathname.split("/").map((segment) => (commonSegment.test(segment) ? segment : "..."));
  const place = url.origin + (protocol === "grpc" ? "" : path.join("/"));
  return `the collector at ${place} does not take them: ${cause}; ${adviceOn(collector, status, cause)}`;
}

function adviceOn({ protocol, variables }: Collector, status: number | undefined, cause: string): string {
  if (status === 401 || status === 403 || /UNAUTHENTICATED|PERMISSION_DENIED/.test(cause))
    return `check ${variables.headers}`;
  if (status === 415 || /Protocol error|Parse Error/.test(cause)) {
    return `check ${variables.protocol}, which is ${protocol}: a collector usually takes grpc on port 4317, and HTTP on 4318`;
  }
  if (status !== 404 && status !== 405) return `check the collector, and ${variables.endpoint}`;
  const rule = variables.endpoint.includes("TRACES")
    ? "which must have the whole path, usually /v1/traces"
    : "to which /v1/traces is added";
  return `check ${variables.endpoint}, ${rule}`;
}
