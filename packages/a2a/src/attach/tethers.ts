// Cancels an outside task when the mesh's task ends without it. A handler cannot: none runs while its task is parked, one
// that is aborted does not know whether another attempt follows, and its token may no longer read that task. But a task's
// ending cancels its children, so each gets a child that only sleeps, and the process watches that.
import { AsyncLocalStorage } from "node:async_hooks";
import { TaskNotCancelableError, TaskNotFoundError } from "@a2a-js/sdk/errors";
import { builtIn, hasReason, maxDurationMs, messageOf } from "@agent-reach/protocol";
import type { Mesh, Task } from "@agent-reach/sdk";
import type { Remote } from "./remote.ts";

const agentLabel = "a2a.attachedAs";
const cancelTimeoutMs = 10_000;

export class Tethers {
  readonly #mesh: Mesh;
  readonly #remote: Remote;
  readonly #labels: Record<string, string>;
  readonly #onTrouble: (message: string) => void;
  /** By the outside task's id. */
  readonly #watched = new Map<string, AbortController>();
  readonly #canceling = new Set<Promise<void>>();
  /** A wait that is begun inside a handler would suspend it. */
  readonly #outsideHandlers = AsyncLocalStorage.snapshot();

  constructor(mesh: Mesh, remote: Remote, agent: string, onTrouble: (message: string) => void) {
    this.#mesh = mesh;
    this.#remote = remote;
    this.#labels = { [agentLabel]: agent };
    this.#onTrouble = onTrouble;
  }

  /** Gives the function to call once the outside task has ended by itself. */
  async tie(task: Task, key: string, remoteId: string): Promise<() => Promise<unknown>> {
    const options = { key, delayMs: maxDurationMs, labels: this.#labels, context: null };
    const tether = await task.submit(builtIn.sleep, { remoteId }, options);
    this.#watch(tether.id, remoteId);
    return () => {
      this.#forget(remoteId);
      return tether.cancel("the outside task has ended");
    };
  }

  /** Takes up the tasks that earlier processes left, such as those that are parked on a question. */
  async resume(): Promise<void> {
    const filter = { capability: builtIn.sleep, state: "waiting", labels: this.#labels, limit: 1000 } as const;
    let page: string | undefined;
    do {
      const { tasks, next } = await this.#mesh.tasks({ ...filter, page });
      for (const { id, input } of await Promise.all(tasks.map((one) => this.#mesh.task(one.id).get()))) {
        const { remoteId } = (input ?? {}) as { remoteId?: unknown };
        if (typeof remoteId === "string") this.#watch(id, remoteId);
      }
      page = next;
    } while (page);
  }

  async close(): Promise<void> {
    for (const remoteId of this.#watched.keys()) this.#forget(remoteId);
    await Promise.all(this.#canceling);
  }

  #watch(id: string, remoteId: string): void {
    // After `reach retry`, a new task has taken the outside one over.
    this.#forget(remoteId);
    const watching = new AbortController();
    const { signal } = watching;
    this.#watched.set(remoteId, watching);
    this.#outsideHandlers(() => this.#mesh.task(id).result({ signal })).catch((error) => {
      if (signal.aborted) return;
      this.#forget(remoteId);
      if (!hasReason(error, "CANCELED") && !hasReason(error, "TIMED_OUT")) return;
      const canceling = this.#cancel(remoteId).finally(() => this.#canceling.delete(canceling));
      this.#canceling.add(canceling);
    });
  }

  #forget(remoteId: string): void {
    this.#watched.get(remoteId)?.abort();
    this.#watched.delete(remoteId);
  }

  async #cancel(id: string): Promise<void> {
    try {
      const signal = AbortSignal.timeout(cancelTimeoutMs);
      await this.#remote.client.cancelTask({ id, tenant: "", metadata: undefined }, { signal });
    } catch (error) {
      if (error instanceof TaskNotCancelableError || error instanceof TaskNotFoundError) return;
      this.#onTrouble(`the agent's task ${id} is no longer wanted, and could not be canceled: ${messageOf(error)}`);
    }
  }
}
