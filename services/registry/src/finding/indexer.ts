import { EventEmitter, once } from "node:events";
import { messageOf } from "@agent-reach/protocol";
import type { Log, Loops } from "@agent-reach/service-kit";
import type { Embedder } from "./embedder.ts";
import { Model } from "./model.ts";
import { Shelf } from "./shelf.ts";
import type { StoredVectors } from "./stored-vectors.ts";

const tickMs = 1_000;
/** A model that is down is tried again at twice the interval each time, up to this, and for each request. */
const maxRetryMs = 60_000;
/** A namespace's vectors leave memory when it has had no request and no new card for so long. */
const idleMs = 60 * 60_000;

/** Keeps a vector for every capability, in the background. */
export class Indexer {
  /** Undefined until it has first answered. */
  model: Model | undefined;
  /** Why the model did not answer when it was last checked. */
  outage: string | undefined;
  readonly #embedder: Embedder;
  readonly #stored: StoredVectors;
  readonly #loops: Loops;
  readonly #log: Log;
  readonly #shelves = new Map<string, Shelf>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  #inDoubt = true;
  #running = false;
  #retryMs = 0;
  #retryAt = 0;

  constructor(embedder: Embedder, stored: StoredVectors, loops: Loops, log: Log) {
    this.#embedder = embedder;
    this.#stored = stored;
    this.#loops = loops;
    this.#log = log;
    loops.every("embedding capabilities", tickMs, () => {
      for (const [namespace, { usedAt }] of this.#shelves) {
        if (performance.now() - usedAt > idleMs) this.#shelves.delete(namespace);
      }
      this.wake();
    });
  }

  shelfOf(namespace: string): Shelf {
    const shelf = this.#shelves.get(namespace) ?? new Shelf(namespace);
    this.#shelves.set(namespace, shelf);
    return shelf;
  }

  /** The model has failed somebody, so it is checked before it is given more. */
  doubt(): void {
    this.#inDoubt = true;
    this.wake();
  }

  /** Checks the model now, and gives whether it answered before the signal aborted. */
  async answers(signal: AbortSignal): Promise<boolean> {
    this.#inDoubt = true;
    await this.until(() => !this.#inDoubt, signal);
    return !this.#inDoubt;
  }

  wake({ evenInOutage = false } = {}): void {
    if (this.#running || (!evenInOutage && performance.now() < this.#retryAt)) return;
    this.#running = true;
    this.#loops.run("embedding capabilities", this.#run());
  }

  /** Waits until `enough` holds, there is nothing more to do for now, or the signal aborts. */
  async until(enough: () => boolean, signal: AbortSignal): Promise<void> {
    if (enough()) return;
    this.wake({ evenInOutage: true });
    while (this.#running && !enough() && !signal.aborted) await once(this.#events, "step", { signal }).catch(() => {});
  }

  async #run(): Promise<void> {
    try {
      while (!this.#loops.signal.aborted) {
        const model = this.#inDoubt || !this.model ? await this.#check() : this.model;
        const busy = [...this.#shelves.values()].filter((shelf) => shelf.hasWork);
        if (!model || busy.length === 0) return;
        // A round for each, so that a large namespace holds up no other.
        for (const shelf of busy) if (!this.#inDoubt) await this.#work(shelf, model);
      }
    } finally {
      this.#running = false;
      this.#events.emit("step");
    }
  }

  async #work(shelf: Shelf, model: Model): Promise<void> {
    try {
      await shelf.work(model);
    } catch (error) {
      this.#inDoubt = true;
      if (this.#loops.signal.aborted) return;
      this.#log.warn({ namespace: shelf.namespace }, `embedding failed, and will be retried: ${messageOf(error)}`);
    }
    this.#events.emit("step");
  }

  async #check(): Promise<Model | undefined> {
    try {
      const model = await Model.check(this.#embedder, this.#stored, this.model);
      if (model !== this.model) for (const shelf of this.#shelves.values()) shelf.forgetVectors();
      if (model !== this.model || this.outage) this.#log.info("the embedding model answers");
      [this.model, this.outage, this.#inDoubt, this.#retryMs, this.#retryAt] = [model, undefined, false, 0, 0];
      this.#events.emit("step");
      return model;
    } catch (error) {
      const outage = messageOf(error);
      if (outage !== this.outage && !this.#loops.signal.aborted) this.#log.warn(`finding is by words alone: ${outage}`);
      this.outage = outage;
      this.#retryMs = Math.min(maxRetryMs, 2 * this.#retryMs || tickMs);
      this.#retryAt = performance.now() + this.#retryMs;
      return undefined;
    }
  }
}
