import { setImmediate } from "node:timers";

/**
 * Time that passes without being waited for. One wait ends in each turn of the event loop, the earliest first, so
 * in a race a stand-in that answers at once beats any sleep, and a short sleep beats a long one.
 */
export class Clock {
  #now = 0;
  /** The earliest is last. */
  readonly #waits: { until: number; end: () => void; signal: AbortSignal }[] = [];

  /** It never settles if `signal` aborts first. */
  wait(ms: number, signal: AbortSignal): Promise<void> {
    return new Promise((end) => {
      const until = this.#now + ms;
      const place = this.#waits.findLastIndex((wait) => wait.until > until) + 1;
      this.#waits.splice(place, 0, { until, end, signal });
      setImmediate(() => this.#advance());
    });
  }

  #advance(): void {
    const wait = this.#waits.pop();
    if (!wait || wait.signal.aborted) return;
    this.#now = wait.until;
    wait.end();
  }
}
