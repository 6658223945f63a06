/**
 * Lets a few in at a time, in their order. One that lingers stops counting, so that a peer which hangs holds up the
 * rest for no longer than `maxHoldMs` at a time.
 */
export class Turnstile {
  readonly #maxHoldMs: number;
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(places: number, maxHoldMs: number) {
    this.#free = places;
    this.#maxHoldMs = maxHoldMs;
  }

  async pass<T>(work: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    let holding = true;
    const leave = (): void => {
      if (!holding) return;
      holding = false;
      clearTimeout(timer);
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    };
    const timer = setTimeout(leave, this.#maxHoldMs);
    try {
      return await work();
    } finally {
      leave();
    }
  }
}
