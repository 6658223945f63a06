import type { Task } from "@agent-reach/sdk";
import type { VerbatimMesh } from "@agent-reach/sdk/verbatim";

const turnMs = 20;

/**
 * Shares the event loop. One expression is bounded, but a run may evaluate one for each of a million items without
 * awaiting anything, and would meanwhile starve the other runs, the heartbeats and its own cancellation.
 */
export class Turns {
  readonly #task: Task;
  readonly #mesh: VerbatimMesh;
  #current: { began: number; over: Promise<void> } | undefined;

  constructor(task: Task, mesh: VerbatimMesh) {
    this.#task = task;
    this.#mesh = mesh;
  }

  /** Ask again after `next`, since another step or item may have used that turn up too. */
  usedUp(): boolean {
    this.#current ??= {
      began: performance.now(),
      over: new Promise((resolve) =>
        setImmediate(() => {
          this.#current = undefined;
          resolve();
        }),
      ),
    };
    return performance.now() - this.#current.began > turnMs;
  }

  async next(): Promise<void> {
    if (this.#current) await this.#mesh.unparked(this.#current.over);
    this.#task.signal.throwIfAborted();
  }
}
