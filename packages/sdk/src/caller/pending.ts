import { inlineJsonOf, messageOf, namesBlobs, ReachError } from "@agent-reach/protocol";
import { type Outcome, TaskState } from "@agent-reach/protocol/task";
import { leaveRunning, onAbort } from "../connection/abort.ts";
import { abortedError, type Connection } from "../connection/connection.ts";
import type { CurrentTask } from "../connection/current-task.ts";
import { receive, roles } from "../payloads/receive.ts";
import type { ReadJson } from "../values/json.ts";
import type { Cancellations } from "./cancellations.ts";
import type { Draft } from "./draft.ts";
import type { Exchange } from "./exchange.ts";
import type { Submission, Submitter } from "./submissions.ts";
import { errorOf } from "./task-info.ts";
import type { Waiter } from "./waits.ts";

export interface CallerParts {
  connection: Connection;
  exchange: Exchange;
  cancellations: Cancellations;
  read: ReadJson;
}

/**
 * For a handler's promises. An abort rejects them all at once, and those that it had not yet come to await
 * would end the agent's process as unhandled rejections.
 */
export function quietly<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

/** An outage, an abort or a closed connection says nothing against the task, so a parent that meets one is retried. */
export function isRefusal(error: unknown): error is ReachError {
  return error instanceof ReachError && error.reason !== "UNAVAILABLE" && error.reason !== "CANCELED";
}

/**
 * One `submit`, `call` or `result` that has not settled. It settles once, and afterwards only tidies up.
 * It is a class, with no closures, because there is one for each task.
 */
export class Pending implements Submitter, Waiter {
  readonly #parts: CallerParts;
  /** Once a submit is found to be a duplicate, the earlier task's. */
  #taskId: string;
  /** A submit resolves with its task's id, and whether that has ended. */
  readonly #resolve: (output: unknown, ended?: boolean) => void;
  readonly #reject: (error: ReachError) => void;
  #submission: Submission | undefined;
  #handler: CurrentTask | undefined;
  #resumeHandler: (() => void) | undefined;
  #stopListening: (() => void) | undefined;
  /** For a task that was given up on its way: told whether it was stored after all. */
  #answered: ((stored: boolean) => void) | undefined;
  #download: AbortController | undefined;
  #isCall = false;
  #settled = false;

  constructor(
    parts: CallerParts,
    taskId: string,
    resolve: (output: unknown, ended?: boolean) => void,
    reject: (error: ReachError) => void,
  ) {
    this.#parts = parts;
    this.#taskId = taskId;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  /** Only the call that started a task may have it fail for want of an agent. */
  get needsAgent(): boolean {
    return this.#isCall && this.#submission !== undefined;
  }

  submit(draft: Draft): void {
    this.#submission = this.#parts.exchange.submit(draft, this);
    this.#handler = draft.parent;
    draft.parent?.countCall();
    this.#resumeHandler = draft.parent?.beginErrand();
    this.#listen(draft.signal);
  }

  call(draft: Draft): void {
    this.#isCall = true;
    this.#submission = this.#parts.exchange.call(draft, this);
    this.#listen(draft.signal);
    this.#suspend(draft.parent, undefined);
  }

  /** A handler is not parked on a task that has `ended`: it would be woken at once, and might never get past it. */
  wait(signal: AbortSignal | undefined, handler: CurrentTask | undefined, ended: boolean): void {
    if (signal?.aborted) throw abortedError(signal, this.#taskId);
    this.#parts.exchange.wait(this.#taskId, this);
    this.#listen(signal);
    this.#suspend(handler, ended ? undefined : this.#taskId);
    if (ended) handler?.countCall();
  }

  stored(earlierId?: string, ended = false): void {
    this.#answered?.(earlierId === undefined);
    const onStored = this.#submission?.draft.onStored;
    if (earlierId !== undefined) this.#follow(earlierId);
    if (onStored && !this.#settled) queueMicrotask(onStored.bind(undefined, this.#taskId));
    if (this.#settled) {
      this.#parts.exchange.unwait(this.#taskId, this);
    } else if (!this.#isCall) {
      this.#settle();
      this.#resolve(this.#taskId, ended);
    } else if (ended) {
      this.#handler?.countCall();
    } else if (this.#handler) {
      // Only now is there a task to wake it, should it be parked.
      this.#resumeHandler?.();
      this.#suspend(this.#handler, this.#taskId);
    }
  }

  ended(outcome: Outcome): void {
    // Text that a router should never have let in fails this call alone, and not the stream.
    try {
      if (outcome.state !== TaskState.SUCCEEDED) throw errorOf(outcome);
      this.#handler?.heardOf(outcome);
      if (namesBlobs(outcome.output)) void this.#fetch(outcome);
      else this.#succeed(this.#parts.read(inlineJsonOf(outcome.output)));
    } catch (cause) {
      const unreadable = `the outcome of task ${this.#taskId} is not JSON`;
      const error = cause instanceof ReachError ? cause : new ReachError("INVALID_OUTPUT", unreadable, { cause });
      this.#handler?.blameChild(error);
      this.failed(error);
    }
  }

  failed(error: ReachError): void {
    this.#answered?.(false);
    if (!this.#settle()) return;
    if (isRefusal(error)) this.#handler?.blameChild(error);
    this.#reject(error);
  }

  #succeed(output: unknown): void {
    if (this.#settle()) this.#resolve(output);
  }

  async #fetch({ output }: Outcome): Promise<void> {
    if (this.#settled) return;
    const { connection, read } = this.#parts;
    this.#download = new AbortController();
    // Parked now, it would be woken at once, only to begin the download again.
    this.#resumeHandler?.();
    this.#suspend(this.#handler, undefined);
    const options = { signal: this.#download.signal, patienceMs: Number.POSITIVE_INFINITY };
    try {
      this.#succeed(await receive(connection, read, roles.output, output, options));
    } catch (cause) {
      const reason = cause instanceof ReachError ? cause.reason : "INTERNAL";
      this.failed(new ReachError(reason, messageOf(cause), { taskId: this.#taskId }));
    }
  }

  /** Somebody else started that task, so with no submission of its own this never cancels it. */
  #follow(earlierId: string): void {
    const onDuplicate = this.#submission?.draft.onDuplicate;
    this.#taskId = earlierId;
    this.#submission = undefined;
    // Later, so that nothing that it does or throws can disturb the stream.
    if (onDuplicate && !this.#settled) queueMicrotask(() => onDuplicate(earlierId));
  }

  #listen(signal: AbortSignal | undefined): void {
    if (!signal) return;
    this.#stopListening = onAbort(signal, () => {
      this.#giveUp(abortedError(signal, this.#taskId));
      if (signal.reason === leaveRunning) return;
      // A child outlives its parent's attempt, also where the handler passed `task.signal` on.
      if (this.#submission && !this.#handler?.ending) this.#cancel(this.#submission);
    });
  }

  #suspend(handler: CurrentTask | undefined, storedId: string | undefined): void {
    if (!handler) return;
    this.#handler = handler;
    try {
      this.#resumeHandler = handler.suspend((reason) => this.#giveUp(reason), storedId);
    } catch (reason) {
      this.#giveUp(reason as ReachError);
    }
  }

  #giveUp(error: ReachError): void {
    this.failed(error);
    this.#parts.exchange.unwait(this.#taskId, this);
  }

  #cancel(submission: Submission): void {
    const { exchange, cancellations } = this.#parts;
    if (submission.sends === 0) {
      exchange.withdraw(submission);
    } else if (exchange.isUnanswered(submission)) {
      cancellations.start(this.#taskId, new Promise((resolve) => (this.#answered = resolve)));
    } else {
      cancellations.start(this.#taskId);
    }
  }

  /** False if it had settled before. */
  #settle(): boolean {
    if (this.#settled) return false;
    this.#settled = true;
    this.#download?.abort();
    this.#stopListening?.();
    this.#resumeHandler?.();
    return true;
  }
}
