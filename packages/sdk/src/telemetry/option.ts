import type { TraceContext } from "@agent-reach/protocol";
import { isRecord, rule } from "../values/options.ts";
import { currentSpan } from "./current-span.ts";

export interface SpanOption {
  /** The span that it is sent from, in place of OpenTelemetry's active one; `null` for none. A malformed one is none. */
  traceContext?: TraceContext | null | undefined;
}

export const traceContext = rule(
  "{ traceparent, tracestate }, or null",
  (value) => value === null || (isRecord(value) && typeof value.traceparent === "string"),
);

/** For work that is sent later than it was asked for, when another span may be active. */
export function withCurrentSpan<Options extends SpanOption>(options: Options | undefined): Options | undefined {
  if (options !== undefined && (!isRecord(options) || options.traceContext !== undefined)) return options;
  return { ...(options as Options), traceContext: currentSpan() ?? null };
}
