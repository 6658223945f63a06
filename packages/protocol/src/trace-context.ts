// W3C Trace Context, with no library: processes that have no tracer pass it on too.

/** A span, as the two headers of W3C Trace Context name it. */
export type TraceContext = { traceparent: string; tracestate?: string };

/** What the standard asks every system to pass on. */
export const maxTracestateLength = 512;

/** A later version may have more fields. */
const traceparentForm = /^(?!ff)([\da-f]{2})(-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2})(-|$)/;

/** From headers, variables or a message. As the standard asks, what is malformed is ignored, and fails nothing. */
export function traceContextOf(
  carrier: { traceparent?: unknown; tracestate?: unknown } | null | undefined,
): TraceContext | undefined {
  if (typeof carrier?.traceparent !== "string") return undefined;
  const [, version, fields, more] = traceparentForm.exec(carrier.traceparent.trim()) ?? [];
  if (!fields || (version === "00" && more)) return undefined;
  const traceparent = `00${fields}`;
  const tracestate = typeof carrier.tracestate === "string" ? fitted(carrier.tracestate.trim()) : "";
  return /^[\t -~]+$/.test(tracestate) ? { traceparent, tracestate } : { traceparent };
}

/** Whole members go, from the end, where the oldest are. */
function fitted(tracestate: string): string {
  if (tracestate.length <= maxTracestateLength) return tracestate;
  return tracestate.slice(0, Math.max(0, tracestate.lastIndexOf(",", maxTracestateLength)));
}

export function traceparentOf(traceId: string, spanId: string, sampled: boolean): string {
  return `00-${traceId}-${spanId}-0${sampled ? 1 : 0}`;
}

/** Of a `traceparent` that is known to be well formed. */
export function spanIn(traceparent: string): { traceId: string; spanId: string; sampled: boolean } {
  const sampled = Number.parseInt(traceparent.slice(53), 16) % 2 === 1;
  return { traceId: traceparent.slice(3, 35), spanId: traceparent.slice(36, 52), sampled };
}
