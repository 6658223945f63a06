import type { ReachError } from "@agent-reach/protocol";
import { RouterService } from "@agent-reach/protocol/router";
import * as wire from "@agent-reach/protocol/task";
import { onAbort } from "../connection/abort.ts";
import { abortedError, type Connection } from "../connection/connection.ts";
import type { CurrentTask } from "../connection/current-task.ts";
import { receive, roles } from "../payloads/receive.ts";
import type { ReadJson } from "../values/json.ts";
import { errorOf, type FinalState, type TaskState, taskStates } from "./task-info.ts";

/** The data of a `state` event. The last one has the task's `output` or its `error`. */
export type StateChange<Output = unknown> =
  | { state: Exclude<TaskState, FinalState>; output?: undefined; error?: undefined }
  | { state: "succeeded"; output: Output; error?: undefined }
  | { state: Exclude<FinalState, "succeeded">; output?: undefined; error: ReachError };

export type TaskEvent<Output = unknown> = {
  /** Rises with each event, though not always by one. `watch({ after: seq })` resumes from here. */
  seq: number;
  /** 0 before the first attempt. A new attempt voids the deltas of the earlier ones. */
  attempt: number;
} & (
  | { type: "state"; data: StateChange<Output> }
  | { type: "progress" | "delta"; data: unknown }
  /** `missed` progress and delta events are no longer kept. */
  | { type: "gap"; data: { missed: number } }
);

export interface Following {
  id: string;
  after: number;
  needsAgent: boolean;
  signal: AbortSignal | undefined;
  /** The handler that is suspended while the next event is awaited. */
  waiter: CurrentTask | undefined;
}

/** A task's events up to its final state, each once, through any number of breaks. */
export async function* followTask(
  connection: Connection,
  read: ReadJson,
  { id, after, needsAgent, signal, waiter }: Following,
): AsyncGenerator<TaskEvent, void> {
  let afterSeq = BigInt(after);
  const stop = new AbortController();
  const interrupt = (reason: ReachError): void => stop.abort(reason);
  const stopListening = signal && onAbort(signal, () => interrupt(abortedError(signal, id)));
  const options = { signal: stop.signal, patienceMs: Number.POSITIVE_INFINITY };
  const request = () => ({ id, afterSeq, needsAgent });
  const responses = connection.stream(RouterService.method.watchTask, request, {
    ...options,
    suspends: waiter !== undefined,
  });
  try {
    if (signal?.aborted) throw abortedError(signal, id);
    for (;;) {
      const resume = waiter?.suspend(interrupt, id);
      const next = await nextWithEvents(responses).finally(resume);
      if (next.done) return;
      for (const event of next.value.events) {
        stop.signal.throwIfAborted();
        afterSeq = event.seq;
        if (event.outcome) waiter?.heardOf(event.outcome);
        const output = event.outcome?.output;
        const shown = toTaskEvent(
          event,
          read,
          output ? await receive(connection, read, roles.output, output, options) : null,
        );
        if (shown?.type === "state" && shown.data.error) waiter?.blameChild(shown.data.error);
        if (shown) yield shown;
        if (event.outcome) return;
      }
    }
  } catch (error) {
    throw stop.signal.aborted ? stop.signal.reason : error;
  } finally {
    stopListening?.();
    await responses.return();
  }
}

/** A heartbeat is no result: a handler that resumed for each would never be parked, nor found in a deadlock. */
async function nextWithEvents<Response extends { events: unknown[] }>(
  responses: AsyncIterator<Response, void>,
): Promise<IteratorResult<Response, void>> {
  for (;;) {
    const next = await responses.next();
    if (next.done || next.value.events.length > 0) return next;
  }
}

/** Undefined for a kind of event that only a newer SDK knows. */
function toTaskEvent(
  { seq: place, attempt, data, outcome }: wire.TaskEvent,
  read: ReadJson,
  output: unknown,
): TaskEvent | undefined {
  const seq = Number(place);
  switch (data.case) {
    case "state":
      return { seq, attempt, type: "state", data: toStateChange(data.value, outcome, output) };
    case "progressJson":
      return { seq, attempt, type: "progress", data: read(data.value) };
    case "deltaJson":
      return { seq, attempt, type: "delta", data: read(data.value) };
    case "gap":
      return { seq, attempt, type: "gap", data: { missed: data.value } };
    default:
      return undefined;
  }
}

function toStateChange(state: wire.TaskState, outcome: wire.Outcome | undefined, output: unknown): StateChange {
  if (state === wire.TaskState.SUCCEEDED) return { state: "succeeded", output };
  return { state: taskStates.nameOf(state), ...(outcome && { error: errorOf(outcome) }) } as StateChange;
}
