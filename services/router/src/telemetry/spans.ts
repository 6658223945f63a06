// Spans are made after the fact, by whichever replica commits the end of a wait, an attempt or a task.
import { type FailureData, spanIn } from "@agent-reach/protocol";
import type { Shown } from "../audit/redact.ts";
import type { Lookup } from "../history/lookup.ts";
import { attemptsEnded } from "../rules/parking/folding.ts";
import type { Scope } from "../scope.ts";
import type { Effect } from "../task/event.ts";
import { type EndedAttempt, handBacks, type Task, type TaskRecord } from "../task/record.ts";
import { hiddenContents, mayShowPayloads, plainContents, readContents } from "./contents.ts";
import {
  commonAttributes,
  type Description,
  describeAttempt,
  describeTask,
  describeWait,
  payloadAttributes,
} from "./conventions.ts";
import type { EndedSpan } from "./exporter.ts";
import { isOwnRecord, markedReason, marksFailure } from "./steps.ts";
import { spanIdOf } from "./tracing.ts";

interface Outline extends Description, Pick<EndedSpan, "spanId" | "parentId" | "link" | "startedAt" | "endedAt"> {
  error?: FailureData | undefined;
}

/** Backends sort by start, so an attempt begins just after a wait that took no time. */
const tieBreakMs = 0.002;

/** For a task that is exported. */
export function exportSpanOf({ scope, lookup }: { scope: Scope; lookup: Lookup }, task: Task, effect: Effect): void {
  const { spans, namespace } = scope;
  const outline = spans && outlineOf(task, effect);
  if (!spans || !outline) return;
  const { record } = task;
  const { error, attributes, ...rest } = outline;
  const spanOf = ({ input, output, message }: Shown): EndedSpan => ({
    ...rest,
    traceId: record.traceId,
    tracestate: record.tracing?.tracestate,
    attributes: { ...commonAttributes(namespace, record, error), ...attributes, ...payloadAttributes(input, output) },
    failure: error && (message ?? ""),
  });
  const askedFor = spans.withPayloads;
  const payloads = askedFor && effect.type === "ended" && mayShowPayloads(record);
  if (error && marksFailure(record)) {
    spans.add(spanOf({ message: error.message }));
    return;
  }
  const contents = payloads ? undefined : plainContents(record, error, askedFor);
  if (contents) spans.add(spanOf(contents));
  else {
    const ended = { task, output: effect.type === "ended" ? effect.output : undefined };
    // Its children name it as their parent, so it goes out even if nothing can be read.
    spans.addLater(
      () => readContents(lookup, ended, error, { askedFor, payloads }).then(spanOf),
      spanOf(hiddenContents),
    );
  }
}

function outlineOf({ record }: Task, effect: Effect): Outline | undefined {
  switch (effect.type) {
    case "waited": {
      const { wait, until } = effect;
      const ids = { spanId: spanIdOf(record, "wait", wait.number), parentId: spanIdOf(record, "task") };
      return { ...describeWait(record, wait.reason), ...ids, startedAt: wait.since, endedAt: until };
    }
    case "attempted": {
      const attempt = record.attempts.at(-1) as EndedAttempt;
      const { startedAt, endedAt, outcome } = attempt;
      const ids = { spanId: spanIdOf(record, "attempt", attemptsEnded(record)), parentId: spanIdOf(record, "task") };
      const error = handBacks.some((handBack) => handBack === outcome) ? undefined : effect.error;
      return {
        ...describeAttempt(record, attempt, effect.capability),
        ...ids,
        startedAt: startedAt + tieBreakMs,
        endedAt,
        error,
      };
    }
    case "ended": {
      if (isOwnRecord(record)) return undefined;
      const error = marksFailure(record) ? markedFailure(record, effect.output) : record.error;
      const { createdAt: startedAt, endedAt = startedAt, tracing: { above, link } = {} } = record;
      const ids = { spanId: spanIdOf(record, "task"), parentId: above && spanIn(above).spanId, link };
      return { ...describeTask(record), ...ids, startedAt, endedAt, error };
    }
    default:
      return undefined;
  }
}

/** A mark does not name the tasks whose values its message may quote, so that could not be redacted. */
function markedFailure({ traceId }: TaskRecord, output: string | undefined): FailureData {
  const reason = markedReason(output);
  return { reason, message: `${reason}; see "reach trace ${traceId}"`, retryable: false };
}
