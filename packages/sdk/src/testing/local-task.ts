import { ReachError } from "@agent-reach/protocol";
import type { TaskHandle } from "../caller/handle.ts";
import { quietly } from "../caller/pending.ts";
import type { FinalState } from "../caller/task-info.ts";
import { onAbort } from "../connection/abort.ts";
import { abortedError } from "../connection/connection.ts";
import type { CurrentTask } from "../connection/current-task.ts";
import { roles } from "../payloads/receive.ts";
import type { JsonText } from "../values/json.ts";
import { unpack } from "./carriage.ts";

/** What tells a repeat of a call from another call under the same key. */
export interface Request {
  id: string;
  capability: string;
  digest: string;
}

/** A task that lives in memory, and ends once. */
export class LocalTask {
  readonly request: Request;
  readonly output: Promise<JsonText>;
  readonly #canceled = new AbortController();
  #state: FinalState | undefined;

  /** `work` is given the signal of the task's cancellation. */
  constructor(request: Request, work: (signal: AbortSignal) => Promise<JsonText>) {
    this.request = request;
    const { signal } = this.#canceled;
    const ended = (state: FinalState) => (): void => {
      this.#state ??= state;
    };
    this.output = unlessAborted(work(signal), signal, () => signal.reason);
    this.output.then(ended("succeeded"), (error) => ended(error.reason === "TIMED_OUT" ? "timed_out" : "failed")());
  }

  cancel(reason: string): FinalState {
    if (this.#state) return this.#state;
    this.#state = "canceled";
    this.#canceled.abort(new ReachError("CANCELED", reason, { taskId: this.request.id }));
    return this.#state;
  }

  /** Waits as a handler does: until the task ends, `signal` aborts, or the handler is stopped. */
  async resultFor(waiter: CurrentTask, signal: AbortSignal | undefined): Promise<unknown> {
    let output = this.output.catch((error) => {
      waiter.blameChild(error);
      throw error;
    });
    output = unlessAborted(output, waiter.signal, () => waiter.signal.reason);
    if (signal) output = unlessAborted(output, signal, () => abortedError(signal, this.request.id));
    return unpack(roles.output, await output);
  }

  handleFor(waiter: CurrentTask, duplicate: boolean): TaskHandle {
    const needsMesh = (method: string) => (): never => {
      throw new ReachError("INVALID_ARGUMENT", `handle.${method} needs a mesh; test this handler with startMesh`);
    };
    return {
      id: this.request.id,
      duplicate,
      result: (options) => quietly(this.resultFor(waiter, options?.signal)),
      cancel: async (reason) => this.cancel(reason || "it was canceled"),
      get: needsMesh("get"),
      feedback: needsMesh("feedback"),
      watch: needsMesh("watch"),
    };
  }
}

export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal, reason: () => unknown): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(reason());
    promise.then(resolve, reject).finally(onAbort(signal, () => reject(reason())));
  });
}
