import { setImmediate } from "node:timers/promises";

/**
 * Small enough that the store and the agents work on one slice while this replica decides on the next, and that a
 * batch of 10,000 holds up no other client; large enough to spread the cost of a frame and a call.
 */
const slice = 64;

/** Starts one client's submits in order, a slice in each turn of the event loop. */
export class Pacer {
  #started: Promise<unknown> = Promise.resolve();

  /** Runs `work` once everything before it has been started. */
  next(work: () => void): void {
    this.#started = this.#started.then(work);
  }

  /** Resolves once all have settled. `start` must not reject. */
  async each<Item, Result>(items: readonly Item[], start: (item: Item) => Promise<Result>): Promise<Result[]> {
    const results: Promise<Result>[] = [];
    this.#started = this.#started.then(async () => {
      for (const item of items) if (results.push(start(item)) % slice === 0) await setImmediate();
    });
    await this.#started;
    return Promise.all(results);
  }
}
