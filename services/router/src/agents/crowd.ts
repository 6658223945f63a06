import type { Limits } from "@agent-reach/protocol";

/** Arrivals between two looks, which are at most a second apart. */
const crowdSize = 10;
const maxLeases = 2;

/**
 * Tells whether the instances of a router that died are still arriving here. Thousands take seconds to be let in, and
 * one whose lease runs out in that queue is not lost.
 */
export class Crowd {
  readonly #limits: Pick<Limits, "leaseMs" | "reconnectGraceMs">;
  #arrivals = 0;
  #since = 0;
  #until = Number.NEGATIVE_INFINITY;

  constructor(limits: Pick<Limits, "leaseMs" | "reconnectGraceMs">) {
    this.#limits = limits;
  }

  /** An instance attaches whose earlier stream nobody saw close. */
  arrived(): void {
    this.#arrivals++;
  }

  /** A crowd that never thins stops counting, since the work of instances that are really gone must move. */
  isArriving(now: number): boolean {
    if (this.#arrivals >= crowdSize) {
      if (now >= this.#until) this.#since = now;
      this.#until = now + this.#limits.reconnectGraceMs;
    }
    this.#arrivals = 0;
    return now < Math.min(this.#until, this.#since + maxLeases * this.#limits.leaseMs);
  }
}
