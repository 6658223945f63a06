import { ChurnMap, type ReachError } from "@agent-reach/protocol";
import type { Outcome } from "@agent-reach/protocol/task";

export interface Waiter {
  /** Whether the task should fail with `NO_AGENT` rather than wait for one. */
  readonly needsAgent: boolean;
  ended(outcome: Outcome): void;
  failed(error: ReachError): void;
}

interface Wait {
  waiters: Waiter[];
  /** The `needsAgent` of the wait that the router holds, or undefined if it holds none. */
  held: boolean | undefined;
}

export interface WaitChanges {
  unwaits: string[];
  waits: { taskId: string; needsAgent: boolean }[];
}

/** Who waits for which task, and what the router has yet to be told of that. It holds one wait for each id. */
export class Waits {
  readonly #byTask = new ChurnMap<string, Wait>();
  readonly #changed = new Set<string>();

  get size(): number {
    return this.#byTask.size;
  }

  get hasChanges(): boolean {
    return this.#changed.size > 0;
  }

  /** `held` says that the router already waits with `needsAgent`, as it does for a call that it has stored. */
  add(taskId: string, waiter: Waiter, held: boolean): void {
    const wait = this.#byTask.get(taskId);
    if (wait) {
      wait.waiters.push(waiter);
      if (held) wait.held = true;
    } else {
      this.#byTask.set(taskId, { waiters: [waiter], held: held || undefined });
    }
    if (!held) this.#changed.add(taskId);
  }

  remove(taskId: string, waiter: Waiter): void {
    const wait = this.#byTask.get(taskId);
    if (!wait) return;
    wait.waiters = wait.waiters.filter((other) => other !== waiter);
    if (wait.waiters.length === 0 && wait.held === undefined) this.#forget(taskId);
    else this.#changed.add(taskId);
  }

  /** False if nobody had asked for it. */
  settle(outcome: Outcome): boolean {
    const wait = this.#byTask.get(outcome.taskId);
    if (!wait) return false;
    this.#forget(outcome.taskId);
    for (const waiter of wait.waiters) waiter.ended(outcome);
    return true;
  }

  /** The stream broke, and its router's waits went with it. */
  reset(): void {
    for (const [taskId, wait] of this.#byTask) {
      wait.held = undefined;
      if (wait.waiters.length === 0) this.#forget(taskId);
      else this.#changed.add(taskId);
    }
  }

  /** What to send about at most `maxTasks` tasks. It counts as sent. */
  takeChanges(maxTasks: number): WaitChanges {
    const changes: WaitChanges = { unwaits: [], waits: [] };
    let room = maxTasks;
    for (const taskId of this.#changed) {
      if (room-- === 0) break;
      this.#changed.delete(taskId);
      const wait = this.#byTask.get(taskId) as Wait;
      const wanted = wait.waiters.length === 0 ? undefined : wait.waiters.some((waiter) => waiter.needsAgent);
      if (wanted === wait.held) continue;
      // The router merges waits, so one can only be weakened by dropping it first.
      if (wait.held !== undefined && !wanted) changes.unwaits.push(taskId);
      if (wanted === undefined) this.#byTask.delete(taskId);
      else changes.waits.push({ taskId, needsAgent: wanted });
      wait.held = wanted;
    }
    return changes;
  }

  failAll(error: ReachError): void {
    const waiters = [...this.#byTask.values()].flatMap((wait) => wait.waiters);
    this.#byTask.clear();
    this.#changed.clear();
    for (const waiter of waiters) waiter.failed(error);
  }

  #forget(taskId: string): void {
    this.#byTask.delete(taskId);
    this.#changed.delete(taskId);
  }
}
