import { hasReason, type ReachError } from "@agent-reach/protocol";
import { RouterService } from "@agent-reach/protocol/router";
import * as wire from "@agent-reach/protocol/task";
import { onAbort } from "../connection/abort.ts";
import { abortedError } from "../connection/connection.ts";
import { type CurrentTask, currentTask, refuseUnderTest } from "../connection/current-task.ts";
import { receive, roles } from "../payloads/receive.ts";
import type { ReadJson } from "../values/json.ts";
import type { CallerParts } from "./pending.ts";
import { errorOf, type FinalState, type TaskState, taskStateNames } from "./task-info.ts";
import type { Feed } from "./watches.ts";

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
  /** Given by whoever started the task. With it, a final state that has an error is followed by throwing that. */
  starter?: Starter;
}

export interface Starter {
  /** Called before the final state is given. */
  sawEnd(): void;
  /** Called once, however the following ends. */
  left(): void;
}

/**
 * A task's events up to its final state, each once, through any number of breaks. A function is called at the first read.
 * It is one generator with one promise, since each collection of garbage copies all that every open stream waits with.
 */
export async function* followTask(
  { connection, exchange, read }: CallerParts,
  following: Following | (() => Promise<Following>),
): AsyncGenerator<TaskEvent, void> {
  const { id, after, needsAgent, signal, waiter, starter } =
    typeof following === "function" ? await following() : following;
  let feed: Feed;
  try {
    refuseUnderTest(RouterService.method.watchTask.name);
    if (signal?.aborted) throw abortedError(signal, id);
    feed = exchange.watches.open(id, BigInt(after), needsAgent);
  } catch (error) {
    starter?.left();
    throw error;
  }
  const stop = new AbortController();
  const interrupt = (reason: ReachError): void => {
    stop.abort(reason);
    exchange.watches.close(feed, reason);
  };
  const stopListening = signal && onAbort(signal, () => interrupt(abortedError(signal, id)));
  const endErrand = waiter ? undefined : currentTask(connection.namespace)?.beginErrand();
  const options = { signal: stop.signal, patienceMs: Number.POSITIVE_INFINITY };
  let alone: AsyncGenerator<{ events: wire.TaskEvent[] }, void> | undefined;
  let ended = false;
  let failure: ReachError | undefined;
  try {
    while (!ended) {
      const resume = waiter?.suspend(interrupt, id);
      let events: wire.TaskEvent[];
      try {
        while (!alone && !feed.isReadable) await exchange.watches.news(feed);
        events = alone ? await nextEvents(alone) : exchange.watches.read(feed);
      } catch (error) {
        if (alone || !hasReason(error, "UNAVAILABLE")) throw error;
        // The fault may be that router's alone, and a stream of its own can go on to the next.
        const request = () => ({ id, afterSeq: feed.seq, needsAgent });
        alone = connection.stream(RouterService.method.watchTask, request, { ...options, suspends: true });
        continue;
      } finally {
        resume?.();
      }
      if (events.length === 0) return;
      for (const event of events) {
        stop.signal.throwIfAborted();
        if (alone) feed.seq = event.seq;
        if (event.outcome) waiter?.heardOf(event.outcome);
        const output = event.outcome?.output;
        const shown = toTaskEvent(
          event,
          read,
          output ? await receive(connection, read, roles.output, output, options) : null,
        );
        failure = shown?.type === "state" ? shown.data.error : undefined;
        if (failure) waiter?.blameChild(failure);
        ended = event.outcome !== undefined;
        if (ended) starter?.sawEnd();
        if (shown) yield shown;
        if (ended) break;
      }
    }
  } catch (error) {
    throw stop.signal.aborted ? stop.signal.reason : error;
  } finally {
    stopListening?.();
    endErrand?.();
    exchange.watches.close(feed);
    starter?.left();
    await alone?.return();
  }
  if (starter && failure) throw failure;
}

/** A heartbeat is no result: a handler that resumed for each would never be parked, nor found in a deadlock. */
async function nextEvents(responses: AsyncIterator<{ events: wire.TaskEvent[] }, void>): Promise<wire.TaskEvent[]> {
  for (;;) {
    const next = await responses.next();
    if (next.done) return [];
    if (next.value.events.length > 0) return next.value.events;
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
  return { state: taskStateNames.nameOf(state), ...(outcome && { error: errorOf(outcome) }) } as StateChange;
}
