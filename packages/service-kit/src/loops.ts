import { setMaxListeners } from "node:events";
import { messageOf, pause } from "@agent-reach/protocol";
import type { Log } from "./log.ts";

/** A service's background work, which stops together. */
export class Loops {
  readonly #stop = new AbortController();
  readonly #running = new Set<Promise<void>>();
  readonly #log: Log;
  readonly signal: AbortSignal = this.#stop.signal;

  constructor(log: Log) {
    this.#log = log;
    setMaxListeners(0, this.signal);
  }

  /** Runs `step` now, and again `intervalMs` after each run. An outage is logged once, and so is its end. */
  every(what: string, intervalMs: number, step: () => Promise<void> | void): void {
    const loop = async (): Promise<void> => {
      let failing = false;
      while (!this.signal.aborted) {
        try {
          await step();
          if (failing) this.#log.info(`${what} works again`);
          failing = false;
        } catch (error) {
          if (!failing && !this.signal.aborted)
            this.#log.warn(`${what} failed, and will be retried: ${messageOf(error)}`);
          failing = true;
        }
        await pause(intervalMs, this.signal);
      }
    };
    this.run(what, loop());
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
}
