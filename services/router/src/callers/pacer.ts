import { setImmediate } from "node:timers/promises";
import type { Committer } from "../ledger/committer.ts";

/**
 * Small enough that the store and the agents work on one slice while this replica decides on the next, and that a
 * batch of 10,000 holds up no other client; large enough to spread the cost of a frame and a call.
 */
const slice = 64;

/** Starts one client's submits in order, a slice in each turn of the event loop, and no faster than the store answers. */
export class Pacer {
  readonly #committer: Committer;
  #started: Promise<unknown> = Promise.resolve();

  constructor(committer: Committer) {
    this.#committer = committer;
  }

  /** Runs `work` once everything before it has been started. */
  next(work: () => void): Promise<unknown> {
    this.#started = this.#started.then(work);
    return this.#started;
  }

  /** Resolves once all have settled. `start` must not reject. */
  async each<Item, Result>(items: readonly Item[], start: (item: Item) => Promise<Result>): Promise<Result[]> {
    const results: Promise<Result>[] = [];
    this.#started = this.#started.then(async () => {
      for (const item of items) if (results.push(start(item)) % slice === 0) await this.#giveWay();
    });
    await this.#started;
    return Promise.all(results);
  }

  /**
   * The store answers in order, so every take and every result would wait for the slices that were sent before it. They
   * go first, or a queue would grow that its agents could have kept short, at a cost to every task.
   */
  async #giveWay(): Promise<void> {
    await setImmediate();
    const { unanswered, lastCall, failing } = this.#committer;
    // The rest must not wait out an outage one slice after another.
    if (unanswered > slice && !failing) await lastCall;
  }
}
