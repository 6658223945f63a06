import { cutText, maxErrorBytes } from "@agent-reach/protocol";
import { FeedbackService } from "@agent-reach/protocol/feedback";
import { RouterService } from "@agent-reach/protocol/router";
import { type Task, TaskState } from "@agent-reach/protocol/task";
import { type CurrentTask, currentTask, parkedCode } from "../connection/current-task.ts";
import { receive, roles } from "../payloads/receive.ts";
import { abortSignal, checkOptions, flag, fraction, id, integer, text } from "../values/options.ts";
import { followTask, type TaskEvent } from "./events.ts";
import { type CallerParts, Pending, quietly } from "./pending.ts";
import { type FinalState, type TaskInfo, taskStateNames, toTaskInfo } from "./task-info.ts";

export interface WaitOptions {
  /** Aborting it only stops the waiting; the task goes on. */
  signal?: AbortSignal | undefined;
}

export interface WatchOptions extends WaitOptions {
  /** The `seq` of the last event that was seen. By default it starts from the first. */
  after?: number | undefined;
}

export interface GetOptions {
  /** With `false`, `input` and `output` are left out, which spares the transfer of large ones. */
  payloads?: boolean | undefined;
}

/** Whose profile a score counts in. */
export interface FeedbackReceipt {
  agent: string;
  agentVersion: string;
}

/** A stored task. Any program can make one from the id, with `mesh.task(id)`. */
export interface TaskHandle<Output = unknown> {
  readonly id: string;
  /** True if the submit stored nothing, because its key was this earlier task's. */
  readonly duplicate: boolean;
  /** Waits, through any outage, for the task to end. It gives the output, or throws the task's error. */
  result(options?: WaitOptions): Promise<Output>;
  /** The task as it is now. */
  get(options?: GetOptions): Promise<TaskInfo<Output>>;
  /** Cancels the task and its descendants. It gives the final state: "canceled", unless the task had ended first. */
  cancel(reason?: string): Promise<FinalState>;
  /**
   * Scores a task that has ended, once, from 0 (useless) to 1. It gives `undefined` if the outcome was no agent's
   * doing: a cached result, a canceled task, or a failure on bad input.
   */
  feedback(score: number): Promise<FeedbackReceipt | undefined>;
  /** Yields the task's events, past ones too, and ends after the final state, whichever that is. */
  watch(options?: WatchOptions): AsyncGenerator<TaskEvent<Output>, void>;
}

export class Handle implements TaskHandle {
  readonly id: string;
  readonly duplicate: boolean;
  readonly #parts: CallerParts;
  readonly #detached: boolean;
  readonly #ended: boolean;
  #outputJson: string | undefined;

  /** A handler that waits for a `detached` task is not suspended. */
  constructor(parts: CallerParts, taskId: string, detached: boolean, duplicate = false, ended = false) {
    this.id = taskId;
    this.duplicate = duplicate;
    this.#parts = parts;
    this.#detached = detached;
    this.#ended = ended;
  }

  /** For an output that came before it was asked for. */
  keep(outputJson: string): void {
    this.#outputJson = outputJson;
  }

  result(options: WaitOptions = {}): Promise<unknown> {
    const waiter = this.#waiter();
    const result = new Promise((resolve, reject) => {
      id("the task's id", this.id);
      checkOptions("result", options, { signal: abortSignal });
      const json = waiter || options.signal?.aborted ? undefined : this.#outputJson;
      if (json !== undefined) resolve(this.#parts.read(json));
      else new Pending(this.#parts, this.id, resolve, reject).wait(options.signal, waiter, this.#ended);
    });
    return waiter ? quietly(result) : result;
  }

  async get(options: GetOptions = {}): Promise<TaskInfo> {
    id("the task's id", this.id);
    checkOptions("get", options, { payloads: flag });
    const { connection, read } = this.#parts;
    const task = (await connection.unary(RouterService.method.getTask, { id: this.id })).task as Task;
    if (options.payloads === false) return toTaskInfo(task);
    const [input, output] = await Promise.all([
      receive(connection, read, roles.input, task.input),
      task.state === TaskState.SUCCEEDED ? receive(connection, read, roles.output, task.output) : undefined,
    ]);
    return toTaskInfo(task, input, output);
  }

  async cancel(reason = ""): Promise<FinalState> {
    id("the task's id", this.id);
    text("the reason", reason);
    // A parked handler's `finally` must leave alone what its next run will wait for.
    const ending = this.#waiter()?.ending;
    if (ending?.code === parkedCode) throw ending;
    const request = { id: this.id, reason: cutText(reason, maxErrorBytes) };
    const { state } = await this.#parts.connection.unary(RouterService.method.cancelTask, request);
    return taskStateNames.nameOf(state) as FinalState;
  }

  async feedback(score: number): Promise<FeedbackReceipt | undefined> {
    id("the task's id", this.id);
    fraction("the score", score);
    const request = { taskId: this.id, score };
    const { agent, agentVersion } = await this.#parts.connection.unary(FeedbackService.method.giveFeedback, request);
    return agent ? { agent, agentVersion } : undefined;
  }

  async *watch(options: WatchOptions = {}): AsyncGenerator<TaskEvent, void> {
    id("the task's id", this.id);
    checkOptions("watch", options, { signal: abortSignal, after: integer(0, Number.MAX_SAFE_INTEGER) });
    const { after = 0, signal } = options;
    yield* followTask(this.#parts, { id: this.id, after, needsAgent: false, signal, waiter: this.#waiter() });
  }

  #waiter(): CurrentTask | undefined {
    return this.#detached ? undefined : currentTask(this.#parts.connection.namespace);
  }
}
