import { ReachError } from "@agent-reach/protocol";

/** The registry's, for a card that gives none. */
const defaultConcurrency = 10;
/** Slots that stay blocked for this many heartbeats are worth a word. */
const patienceHeartbeats = 3;

export type SlotUse = "active" | "lingering";

/** What takes an instance's slots. A suspended handler takes none. */
export class Slots {
  /** Handlers of live attempts. */
  active = 0;
  /** Handlers that were aborted, and have not stopped. */
  lingering = 0;
  #blockedHeartbeats = 0;

  /** Only lingering handlers can make it so, since the router counts the others itself. */
  areFull(concurrency: number = defaultConcurrency): boolean {
    return this.lingering > 0 && this.active + this.lingering >= concurrency;
  }

  /** For each heartbeat. It gives a complaint, once, when lingering handlers have long held every slot. */
  review(concurrency: number = defaultConcurrency): ReachError | undefined {
    this.#blockedHeartbeats = this.lingering < concurrency ? 0 : this.#blockedHeartbeats + 1;
    if (this.#blockedHeartbeats !== patienceHeartbeats) return undefined;
    return new ReachError(
      "HANDLER_FAILED",
      `it takes no work, as every slot (${concurrency}) is held by a handler that was aborted and has not stopped; ` +
        "pass task.signal to what handlers wait for",
    );
  }
}
