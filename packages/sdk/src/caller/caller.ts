import { builtIn, pause, type ReachError } from "@agent-reach/protocol";
import { leaveRunning, onAbort } from "../connection/abort.ts";
import { abortedError, type Connection } from "../connection/connection.ts";
import type { CurrentTask } from "../connection/current-task.ts";
import type { LineageChange } from "../connection/lineage.ts";
import { currentNotice } from "../notices/current-notice.ts";
import type { Shipped } from "../payloads/cargo.ts";
import { Departures } from "../payloads/departures.ts";
import { withCurrentSpan } from "../telemetry/option.ts";
import type { ReadJson } from "../values/json.ts";
import { Cancellations } from "./cancellations.ts";
import { type Draft, draftTask, type Joining, load, parentFor } from "./draft.ts";
import type { EarlyOutputs } from "./early-outputs.ts";
import { type Following, followTask, type TaskEvent } from "./events.ts";
import { Exchange } from "./exchange.ts";
import { Handle } from "./handle.ts";
import { type CallerParts, isRefusal, Pending, quietly } from "./pending.ts";
import { resendMs } from "./submissions.ts";
import type { TaskOptions } from "./task-options.ts";

/** How long `close` gives cancellations to reach a router. */
const lingerMs = 2_000;

/** Starts tasks. In each method `task` is the handler that asks, if any: the new task is its child unless detached. */
export class Caller {
  readonly #parts: CallerParts;
  readonly #departures = new Departures();

  constructor(connection: Connection, read: ReadJson) {
    this.#parts = {
      connection,
      read,
      exchange: new Exchange(connection),
      cancellations: new Cancellations(connection),
    };
  }

  open(): Promise<void> {
    return this.#parts.exchange.open();
  }

  call(capability: string, input: unknown, options: TaskOptions | undefined, task?: CurrentTask): Promise<unknown> {
    const output = new Promise((resolve, reject) => {
      const draft = this.#draft(capability, input, options, task);
      if (this.#mustWait(draft)) this.#sendInTurn(draft, "call", resolve, reject);
      else new Pending(this.#parts, draft.id, resolve, reject).call(draft);
    });
    return parentFor(task, options) ? quietly(output) : output;
  }

  submit(capability: string, input: unknown, options: TaskOptions | undefined, task?: CurrentTask): Promise<Handle> {
    return new Promise((resolve, reject) => void this.start(capability, input, options, task, resolve, reject));
  }

  /**
   * `submit` with callbacks, neither of which is called if it throws. It gives the task's size in bytes.
   * `batch` is as `draftTask`'s.
   */
  start(
    capability: string,
    input: unknown,
    options: TaskOptions | undefined,
    task: CurrentTask | undefined,
    stored: (handle: Handle) => void,
    failed: (error: ReachError) => void,
    batch?: Joining,
  ): number {
    const draft = this.#draft(capability, input, options, task, batch);
    const detached = options?.detached === true;
    const resolve = (taskId: unknown, ended?: boolean): void =>
      stored(new Handle(this.#parts, taskId as string, detached, taskId !== draft.id, ended));
    if (this.#mustWait(draft)) this.#sendInTurn(draft, "submit", resolve, failed);
    else new Pending(this.#parts, draft.id, resolve, failed).submit(draft);
    return draft.bytes + (draft.cargo?.bytes ?? 0);
  }

  inSeries<Result>(send: (early: EarlyOutputs) => Promise<Result>): Promise<Result> {
    return this.#parts.exchange.inSeries(send);
  }

  /** Resolves once the step is stored. */
  submitStep(key: string, result: unknown, entries: LineageChange | undefined, task: CurrentTask): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const draft = this.#draft(builtIn.step, result, { key, context: null }, task);
      draft.spec.stepEntries = entries;
      if (entries) draft.bytes += JSON.stringify(entries).length;
      if (this.#mustWait(draft)) this.#sendInTurn(draft, "submit", resolve, reject);
      else new Pending(this.#parts, draft.id, resolve, reject).submit(draft);
    });
  }

  stream(
    capability: string,
    input: unknown,
    options: TaskOptions | undefined,
    task?: CurrentTask,
  ): AsyncGenerator<TaskEvent, void> {
    const spanned = withCurrentSpan(options);
    return followTask(this.#parts, () => this.#startStream(capability, input, spanned, task));
  }

  async #startStream(
    capability: string,
    input: unknown,
    options: TaskOptions | undefined,
    task?: CurrentTask,
  ): Promise<Following> {
    const { id, duplicate } = await this.submit(capability, input, options, task);
    const { connection, cancellations } = this.#parts;
    const parent = parentFor(task, options);
    const signal = options?.signal;
    let final = false;
    const cancel = (): void => {
      if (signal?.reason === leaveRunning) return;
      // A child outlives its parent's attempt, and a duplicate follows a task that somebody else started.
      if (!final && !duplicate && !parent?.ending && !connection.closed.aborted) cancellations.start(id);
      final = true;
    };
    // The loop's body may be busy for long, and an abort must not wait for it.
    const stopListening = signal && onAbort(signal, cancel);
    const starter = {
      sawEnd: (): void => {
        final = true;
      },
      left: (): void => {
        stopListening?.();
        cancel();
      },
    };
    return { id, after: 0, needsAgent: !duplicate, signal, waiter: parent, starter };
  }

  /** A task's events. Meanwhile it fails for want of an agent as a call does. */
  watchAsCall(id: string, signal: AbortSignal): AsyncGenerator<TaskEvent, void> {
    return followTask(this.#parts, { id, after: 0, needsAgent: true, signal, waiter: undefined });
  }

  handle(id: string): Handle {
    return new Handle(this.#parts, id, false);
  }

  /** While it is off, the stream is closed whenever nothing waits on it, so that the process can end. */
  keepAlive(on: boolean): void {
    this.#parts.exchange.keepAlive(on);
  }

  closeUntilUsed(): void {
    this.#parts.exchange.closeUntilUsed();
  }

  /** Whatever still waits fails with `CANCELED`; its task goes on. */
  async close(): Promise<void> {
    const over = new AbortController();
    await Promise.race([this.#parts.cancellations.finished(), pause(lingerMs, over.signal)]);
    over.abort();
    this.#parts.exchange.close();
  }

  #mustWait(draft: Draft): boolean {
    if (draft.cargo) return true;
    return !this.#departures.idle && linesOf(draft).some((line) => this.#departures.isBusy(line));
  }

  #sendInTurn(
    draft: Draft,
    how: "call" | "submit",
    resolve: (value: unknown) => void,
    reject: (error: ReachError) => void,
  ): void {
    const { cargo, signal, parent } = draft;
    const refused = new AbortController();
    const shipped = cargo?.ship(this.#parts.connection.blobs, { signal: refused.signal, patienceMs: resendMs });
    const listeners = [
      parent?.beginErrand(),
      signal && onAbort(signal, () => refuse(abortedError(signal))),
      parent && onAbort(parent.signal, () => refuse(parent.signal.reason)),
    ];
    const stopListening = (): void => {
      for (const stop of listeners.splice(0)) stop?.();
    };
    const refuse = (error: ReachError): void => {
      if (refused.signal.aborted) return;
      stopListening();
      refused.abort();
      if (isRefusal(error)) parent?.blameChild(error);
      reject(error);
    };
    const leave = (ready: Shipped | undefined): void => {
      if (refused.signal.aborted) return;
      if (parent?.ending) throw parent.ending;
      stopListening();
      if (ready) load(draft, ready);
      new Pending(this.#parts, draft.id, resolve, reject)[how](draft);
    };
    this.#departures.inTurn(linesOf(draft), shipped, leave).catch(refuse);
  }

  #draft(
    capability: string,
    input: unknown,
    options: TaskOptions | undefined,
    task: CurrentTask | undefined,
    batch?: Joining,
  ): Draft {
    const parent = parentFor(task, options);
    try {
      const { limits, namespace, origin } = this.#parts.connection;
      const draft = draftTask(capability, input, options, parent, limits, batch);
      const notice = task ? undefined : currentNotice(namespace, undefined);
      const noticeId = notice?.inChain ? notice.id : undefined;
      if (options?.detached && (task || noticeId)) draft.spec.detachedFrom = { taskId: task?.taskId, noticeId };
      else if (noticeId) draft.spec.noticeId = noticeId;
      else if (!task && origin) draft.spec.detachedFrom = origin;
      // The span of a notice outside any chain would otherwise take it into the publisher's trace.
      else if (notice && options?.detached) draft.spec.traceContext = undefined;
      return draft;
    } catch (error) {
      if (isRefusal(error)) parent?.blameChild(error);
      throw error;
    }
  }
}

/** Where its order counts: on its ordering key, in its batch, and among the children whose ids follow from their uploads. */
function linesOf({ orderingKey, spec, parent, id }: Draft): string[] {
  const lines = [];
  if (orderingKey !== undefined) lines.push(`key ${orderingKey}`);
  if (spec.batch) lines.push(`batch ${spec.batch.batch}`);
  if (parent && id === "") lines.push(`parent ${parent.taskId} ${parent.fence}`);
  return lines;
}
