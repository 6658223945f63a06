// Where a task stands among spans. It is pure, and loads nothing of OpenTelemetry.
//
// No span is ever given a parent that nobody exports. So where routers make no spans for a task, its handler gets the
// sender's span just as it came, and the mesh is invisible in that trace.
import { hash } from "node:crypto";
import { spanIn, type TraceContext, traceparentOf } from "@agent-reach/protocol";
import { attemptsEnded } from "../rules/parking/folding.ts";
import type { TaskRecord } from "../task/record.ts";

/** Spans are kept as their `traceparent`. A task that has no sender's span and is not sampled has none of this. */
export interface Tracing {
  /** Whether routers make its spans. The first task of a chain decides, and before that it is absent. */
  exported?: boolean | undefined;
  above?: string | undefined;
  tracestate?: string | undefined;
  /** A span of another trace that led to it. */
  link?: string | undefined;
  /** If it is exported, and the child of one of these and not of a user's handler. */
  partOf?: "workflow" | "plan" | "action" | undefined;
  /** While it is exported and unfinished: its latest wait. */
  wait?: TracedWait | undefined;
}

export interface TracedWait {
  /** From 1. */
  number: number;
  reason: string;
  since: number;
}

/** Whether a chain's spans are made. The same arguments always give the same answer. */
export type Sampler = (traceId: string, parentSampled: boolean | undefined) => boolean;

/** What a record and a heritage both have. */
export type Traced = Pick<TaskRecord, "traceId" | "strand" | "tracing">;

/**
 * A trace's id is its sender's choice, and many requests may share one. So whatever must tell one request's chain from
 * another's goes by its strand: the id that its trace would have had.
 */
export function strandOf({ strand, traceId }: Traced): string {
  return strand ?? traceId;
}

/** For the start of a chain, whose own trace has this id. */
export function joining(ownTraceId: string, sender: TraceContext | undefined): Traced {
  if (!sender) return { traceId: ownTraceId };
  const { traceparent: above, tracestate } = sender;
  return { traceId: spanIn(above).traceId, strand: ownTraceId, tracing: { above, tracestate } };
}

/** For a task or a notice in this trace, which inherits so much and was sent from this span. */
export function nested(
  traceId: string,
  inherited: Tracing | undefined,
  sender: TraceContext | undefined,
  sampler?: Sampler,
): Tracing | undefined {
  if (!inherited && !sender) return sampler?.(traceId, undefined) ? { exported: true } : undefined;
  const spans = [sender?.traceparent, inherited?.above].filter((span) => span !== undefined);
  const within = spans.filter((span) => spanIn(span).traceId === traceId);
  const exported =
    inherited?.exported ?? sampler?.(traceId, within[0] === undefined ? undefined : isSampled(within[0]));
  const tracestate =
    sender && (!exported || within[0] === sender.traceparent) ? sender.tracestate : inherited?.tracestate;
  if (!exported) return spans[0] === undefined ? undefined : { exported, above: spans[0], tracestate };
  const link = spans.find((span) => !within.includes(span) && isSampled(span));
  return { exported, above: within.find(isSampled), tracestate, link };
}

export const isSampled = (traceparent: string): boolean => spanIn(traceparent).sampled;

/** Every replica comes to the same one. A caller may use a task's id again, but not at the same time. */
export function spanIdOf(
  { traceId, id, createdAt }: TaskRecord,
  part: "task" | "attempt" | "wait",
  number = 0,
): string {
  return hash("sha256", `${traceId} ${id} ${createdAt} ${part} ${number}`).slice(0, 16);
}

/** What a task hands down from its own span, or from that of the attempt which is under way. */
export function tracingBelow(record: TaskRecord, part: "task" | "attempt"): Tracing | undefined {
  const { tracing } = record;
  if (!tracing?.exported) return tracing;
  const spanId = spanIdOf(record, part, part === "task" ? 0 : attemptsEnded(record) + 1);
  return { exported: true, above: traceparentOf(record.traceId, spanId, true), tracestate: tracing.tracestate };
}

export function contextOf(tracing: Tracing | undefined): TraceContext | undefined {
  if (tracing?.above === undefined) return undefined;
  const { above: traceparent, tracestate } = tracing;
  return tracestate === undefined ? { traceparent } : { traceparent, tracestate };
}

/** No span is exported under it, so it need be nobody's. */
const unsampledSpanId = "0000000000000001";

/** A router that `samples` tells the handler's tracer of a no as well. One that does not leaves the choice to it. */
export function attemptContext(record: TaskRecord, samples: boolean): TraceContext | undefined {
  if (record.tracing) return contextOf(tracingBelow(record, "attempt"));
  return samples ? { traceparent: traceparentOf(record.traceId, unsampledSpanId, false) } : undefined;
}
