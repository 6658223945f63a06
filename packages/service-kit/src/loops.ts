import { setMaxListeners } from "node:events";
import { messageOf } from "@agent-reach/protocol";
import type { Log } from "./log.ts";

/** A service's background work, which stops together. */
export class Loops {
  readonly #stop = new AbortController();
  readonly #running = new Set<Promise<void>>();
  readonly #ticks = new Map<number, (() => void)[]>();
  readonly #log: Log;
  readonly signal: AbortSignal = this.#stop.signal;

  constructor(log: Log) {
    this.#log = log;
    setMaxListeners(0, this.signal);
  }

  /** Runs `step` now, and then every `intervalMs` unless it is still running. An outage is logged once, as is its end. */
  every(what: string, intervalMs: number, step: () => Promise<void> | void): void {
    if (this.signal.aborted) return;
    let running = false;
    let failing = false;
    const attempt = async (): Promise<void> => {
      running = true;
      try {
        await step();
        if (failing) this.#log.info(`${what} works again`);
        failing = false;
      } catch (error) {
        if (!failing && !this.signal.aborted)
          this.#log.warn(`${what} failed, and will be retried: ${messageOf(error)}`);
        failing = true;
      }
      running = false;
    };
    const tick = (): void => {
      if (!running) this.run(what, attempt());
    };
    this.#ticksAt(intervalMs).push(tick);
    tick();
  }

  /** Adopts work that nobody awaits: `stop` waits for it, and its failure is logged. */
  run(what: string, work: Promise<unknown>): void {
    const done = (): void => void this.#running.delete(tracked);
    const tracked: Promise<void> = work.then(done, (error) => {
      done();
      if (!this.signal.aborted) this.#log.warn(`${what} failed: ${messageOf(error)}`);
    });
    this.#running.add(tracked);
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    while (this.#running.size > 0) await Promise.all(this.#running);
  }

  /** Steps with one interval share a timer, so an idle router wakes no more often for having many namespaces. */
  #ticksAt(intervalMs: number): (() => void)[] {
    const known = this.#ticks.get(intervalMs);
    if (known) return known;
    const ticks: (() => void)[] = [];
    const timer = setInterval(() => {
      for (const tick of ticks) tick();
    }, intervalMs);
    this.signal.addEventListener("abort", () => clearInterval(timer));
    this.#ticks.set(intervalMs, ticks);
    return ticks;
  }
}
