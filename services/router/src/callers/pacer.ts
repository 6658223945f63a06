import { setImmediate } from "node:timers/promises";
import type { Committer } from "../ledger/committer.ts";

/**
 * Small enough that the store and the agents work on one slice while this replica decides on the next, and that a
 * batch of 10,000 holds up no other client; large enough to spread the cost of a frame and a call.
 */
const slice = 64;
/** The store answers in order, so every take and every result waits for the slices that were sent before it. */
const maxUnansweredSlices = 2;

/** Starts one client's submits in order, a slice in each turn of the event loop, and no faster than the store answers. */
export class Pacer {
  readonly #committer: Committer;
  #started: Promise<unknown> = Promise.resolve();

  constructor(committer: Committer) {
    this.#committer = committer;
  }

  /** Runs `work` once everything before it has been started. */
  next(work: () => void): void {
    this.#started = this.#started.then(work);
  }

  /** Resolves once all have settled. `start` must not reject. */
  async each<Item, Result>(items: readonly Item[], start: (item: Item) => Promise<Result>): Promise<Result[]> {
    const results: Promise<Result>[] = [];
    this.#started = this.#started.then(async () => {
      const sent: Promise<boolean>[] = [];
      // Once a call has failed, the rest must not wait out an outage one slice after another.
      let storeAnswers = true;
      for (const item of items) {
        if (results.push(start(item)) % slice !== 0) continue;
        await setImmediate();
        if (storeAnswers && sent.push(this.#committer.lastCall) > maxUnansweredSlices) {
          storeAnswers = await (sent.shift() as Promise<boolean>);
        }
      }
    });
    await this.#started;
    return Promise.all(results);
  }
}
