// A replica loads this only if it exports. Nothing here is registered globally: a mesh may run in its user's process.
import { pause, releaseVersion, spanIn } from "@agent-reach/protocol";
import type { Log } from "@agent-reach/service-kit";
import {
  createTraceState,
  ROOT_CONTEXT,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  TraceFlags,
} from "@opentelemetry/api";
import { ExportResultCode, millisToHrTime } from "@opentelemetry/core";
import { type Resource, resourceFromAttributes } from "@opentelemetry/resources";
import {
  BatchSpanProcessor,
  type ReadableSpan,
  SamplingDecision,
  type SpanExporter,
  TraceIdRatioBasedSampler,
} from "@opentelemetry/sdk-trace-base";
import type { Description } from "./conventions.ts";
import { otlpExporter } from "./otlp.ts";
import { describeRefusal } from "./refusal.ts";
import type { TelemetrySettings } from "./settings.ts";
import type { Sampler } from "./tracing.ts";

export interface EndedSpan extends Description {
  traceId: string;
  spanId: string;
  parentId: string | undefined;
  tracestate: string | undefined;
  /** A `traceparent`. */
  link?: string | undefined;
  startedAt: number;
  endedAt: number;
  /** Its error's message, if it has an error. */
  failure: string | undefined;
}

const instrumentationScope = { name: "agent-reach", version: releaseVersion };
/** Spans that wait for a read, each of which may hold a task's payloads. */
const maxUnread = 256;
/** A collector that is up takes the last spans well within this. */
const flushMs = 2000;

export async function startExporter(settings: TelemetrySettings, replica: string, log: Log): Promise<Exporter> {
  if (settings.sampling.warning) log.warn(settings.sampling.warning);
  return new Exporter(settings, await otlpExporter(settings.collector), replica, log);
}

/** Sends spans in batches, from a bounded queue. No trouble of the collector's reaches a task. */
export class Exporter {
  readonly sampler: Sampler;
  readonly withPayloads: boolean;
  readonly #settings: TelemetrySettings;
  readonly #log: Log;
  readonly #resource: Resource;
  readonly #batches: BatchSpanProcessor;
  readonly #unread = new Set<Promise<void>>();
  /** The library drops what its queue cannot hold without a word, so that is counted here. */
  #queued = 0;
  #dropping = false;
  #failing = false;

  constructor(settings: TelemetrySettings, otlp: SpanExporter, replica: string, log: Log) {
    this.#settings = settings;
    this.#log = log;
    this.sampler = samplerOf(settings.sampling);
    this.withPayloads = settings.payloads;
    const own = { "service.name": "agent-reach", "service.version": releaseVersion, "service.instance.id": replica };
    this.#resource = resourceFromAttributes({ ...own, ...settings.resource });
    const watched: SpanExporter = {
      export: (batch, done) => {
        this.#queued -= batch.length;
        otlp.export(batch, ({ code, error }) => {
          this.#note(code === ExportResultCode.SUCCESS, error);
          // A failure would go on to the process's global handler.
          done({ code: ExportResultCode.SUCCESS });
        });
      },
      shutdown: () => otlp.shutdown(),
    };
    this.#batches = new BatchSpanProcessor(watched, settings.batching);
  }

  add(span: EndedSpan): void {
    const { maxQueueSize } = this.#settings.batching;
    if (this.#queued < maxQueueSize) {
      this.#queued++;
      this.#batches.onEnd(readable(span, this.#resource));
    } else if (!this.#dropping) {
      this.#dropping = true;
      const advice = "sample fewer with OTEL_TRACES_SAMPLER, or raise OTEL_BSP_MAX_QUEUE_SIZE";
      this.#log.warn(`spans are being dropped, since ${maxQueueSize} wait for the collector; ${advice}`);
    }
  }

  /** `otherwise` goes in its place if `read` fails, or if too many are being read. */
  addLater(read: () => Promise<EndedSpan>, otherwise: EndedSpan): void {
    if (this.#unread.size >= maxUnread) {
      this.add(otherwise);
      return;
    }
    const reading = read()
      .catch(() => otherwise)
      .then((span) => {
        this.#unread.delete(reading);
        this.add(span);
      });
    this.#unread.add(reading);
  }

  async stop(): Promise<void> {
    const over = new AbortController();
    const flushed = Promise.all(this.#unread).then(() => this.#batches.shutdown());
    await Promise.race([flushed.catch((error) => this.#note(false, error)), pause(flushMs, over.signal)]);
    over.abort();
  }

  /** An outage is logged once, as is its end. */
  #note(sent: boolean, error: Error | undefined): void {
    const { origin } = this.#settings.collector.url;
    if (sent && this.#failing) this.#log.info(`the collector at ${origin} takes spans again`);
    if (!sent && !this.#failing) {
      this.#log.warn(`spans are being lost, since ${describeRefusal(this.#settings.collector, error)}`);
    }
    this.#failing = !sent;
    if (sent && this.#queued === 0) this.#dropping = false;
  }
}

function samplerOf({ ratio, followsParent }: TelemetrySettings["sampling"]): Sampler {
  const byRatio = new TraceIdRatioBasedSampler(ratio);
  return (traceId, parentSampled) =>
    followsParent && parentSampled !== undefined
      ? parentSampled
      : byRatio.shouldSample(ROOT_CONTEXT, traceId).decision === SamplingDecision.RECORD_AND_SAMPLED;
}

/** No tracer is used, since one would choose the span's id and keep its own time. */
function readable(span: EndedSpan, resource: Resource): ReadableSpan {
  const { traceId, spanId, parentId, tracestate, link, startedAt, failure } = span;
  const traceFlags = TraceFlags.SAMPLED;
  const context: SpanContext = {
    traceId,
    spanId,
    traceFlags,
    ...(tracestate && { traceState: createTraceState(tracestate) }),
  };
  // Replicas' readings of the store's clock may differ a little.
  const endedAt = Math.max(startedAt, span.endedAt);
  return {
    name: span.name,
    kind: SpanKind[span.kind],
    spanContext: () => context,
    ...(parentId && { parentSpanContext: { traceId, spanId: parentId, traceFlags } }),
    startTime: millisToHrTime(startedAt),
    endTime: millisToHrTime(endedAt),
    duration: millisToHrTime(endedAt - startedAt),
    ended: true,
    status: failure === undefined ? { code: SpanStatusCode.UNSET } : { code: SpanStatusCode.ERROR, message: failure },
    attributes: Object.fromEntries(Object.entries(span.attributes).filter(([, value]) => value !== undefined)),
    links: link ? [{ context: { ...spanIn(link), traceFlags } }] : [],
    events: [],
    resource,
    instrumentationScope,
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}
