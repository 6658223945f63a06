// Carries OpenTelemetry's active span to the mesh, and the mesh's spans to handlers. The SDK makes no span itself.
import { AsyncLocalStorage } from "node:async_hooks";
import { createRequire } from "node:module";
import { spanIn, type TraceContext, traceContextOf, traceparentOf } from "@agent-reach/protocol";
import type * as OpenTelemetry from "@opentelemetry/api";

/** Where every copy of the API keeps what a program has registered. */
const registry = Symbol.for("opentelemetry.js.api.1");
let loaded: typeof OpenTelemetry | undefined;

/**
 * Undefined until the program has registered a context manager, without which no span can be active. Loading the API
 * takes tens of milliseconds, which other programs are spared; and it cannot be awaited, since calls keep their order.
 */
function api(): typeof OpenTelemetry | undefined {
  if (!(globalThis as { [registry]?: { context?: unknown } })[registry]?.context) return undefined;
  loaded ??= createRequire(import.meta.url)("@opentelemetry/api") as typeof OpenTelemetry;
  return loaded;
}

/** For a program that has no tracer. A task's handler needs none, since routers know its attempt's span. */
const passedOn = new AsyncLocalStorage<TraceContext>();

export function currentSpan(): TraceContext | undefined {
  const trace = api()?.trace;
  const span = trace?.getActiveSpan()?.spanContext();
  if (!span || !trace?.isSpanContextValid(span)) return passedOn.getStore();
  const traceparent = traceparentOf(span.traceId, span.spanId, span.traceFlags % 2 === 1).toLowerCase();
  return traceContextOf({ traceparent, tracestate: span.traceState?.serialize() });
}

/** What a task or a notice with this option is sent from. */
export function spanFor(given: Partial<TraceContext> | null | undefined): TraceContext | undefined {
  return given === undefined ? currentSpan() : traceContextOf(given);
}

/** Runs a handler with this span active, or none: never with one that was active when its connection was made. */
export function inSpan<T>(sent: Partial<TraceContext> | undefined, work: () => T): T {
  const otel = api();
  if (!otel) return work();
  const { context, trace, createTraceState, ROOT_CONTEXT } = otel;
  const span = traceContextOf(sent);
  if (!span) return context.with(ROOT_CONTEXT, work);
  const { traceId, spanId, sampled } = spanIn(span.traceparent);
  const state = span.tracestate && { traceState: createTraceState(span.tracestate) };
  const remote = { traceId, spanId, traceFlags: Number(sampled), isRemote: true, ...state };
  return context.with(trace.setSpanContext(ROOT_CONTEXT, remote), work);
}

/** The tasks and notices that `work` sends come from this span, unless a tracer has one active. */
export function passingOn<T>(span: TraceContext | undefined, work: () => T): T {
  return span ? passedOn.run(span, work) : work();
}
