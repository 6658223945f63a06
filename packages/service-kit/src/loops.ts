import { setMaxListeners } from "node:events";
import { type Limits, messageOf, onBeat } from "@agent-reach/protocol";
import type { Log } from "./log.ts";

interface Ticker {
  ticks: Set<() => void>;
  timer: NodeJS.Timeout;
}

const maxDozeMs = 1000;

/** A service's background work, which stops together. */
export class Loops {
  readonly #stop = new AbortController();
  readonly #running = new Set<Promise<void>>();
  readonly #tickers: Map<number, Ticker>;
  readonly #log: Log;
  /** The steps that are slowed by a doze, with their own intervals. */
  readonly #brisk = new Map<() => void, number>();
  #dozeMs = 0;
  #dozing = false;
  #stirred = true;
  readonly signal: AbortSignal = this.#stop.signal;

  /** It shares the timers of `sibling`, and stops by itself. */
  constructor(log: Log, sibling?: Loops) {
    this.#log = log;
    this.#tickers = sibling ? sibling.#tickers : new Map();
    setMaxListeners(0, this.signal);
  }

  /** Runs `step` now, and then every `intervalMs` unless it is still running. An outage is logged once, as is its end. */
  every(what: string, intervalMs: number, step: () => Promise<void> | void): void {
    if (this.signal.aborted) return;
    let running = false;
    let overran = false;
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
      if (overran && !this.signal.aborted) this.#addTick(intervalMs, tick);
      overran = false;
    };
    const isBrisk = intervalMs < this.#dozeMs;
    const tick = (): void => {
      if (!running) this.run(what, attempt());
      else if (!isBrisk) {
        // A step that follows a stream runs for days, and needs no timer until it ends.
        overran = true;
        this.#removeTick(intervalMs, tick);
      }
    };
    if (isBrisk) this.#brisk.set(tick, intervalMs);
    if (!isBrisk || !this.#dozing) this.#addTick(intervalMs, tick);
    this.signal.addEventListener("abort", () => this.#removeTick(intervalMs, tick));
    tick();
  }

  /**
   * Lets the steps that are added from now on slow down to once a second, after a second with no `stir` and while not
   * `isBusy`: waking a process costs more than most steps do. Under a short heartbeat, that second is shorter too.
   */
  mayDoze({ heartbeatMs }: Pick<Limits, "heartbeatMs">, isBusy?: () => boolean): void {
    const intervalMs = Math.min(maxDozeMs, Math.ceil(heartbeatMs / 5));
    const tickSlowly = (): void => {
      if (isBusy?.()) this.stir();
      if (!this.#stirred && !this.#dozing) {
        this.#dozing = true;
        for (const [tick, ownMs] of this.#brisk) this.#removeTick(ownMs, tick);
      }
      this.#stirred = false;
      if (this.#dozing) for (const tick of this.#brisk.keys()) tick();
    };
    if (this.signal.aborted) return;
    this.#dozeMs = intervalMs;
    this.#addTick(intervalMs, tickSlowly);
    this.signal.addEventListener("abort", () => this.#removeTick(intervalMs, tickSlowly));
  }

  /** Something has happened, so every step runs at its own interval. */
  stir(): void {
    this.#stirred = true;
    if (!this.#dozing || this.signal.aborted) return;
    this.#dozing = false;
    for (const [tick, ownMs] of this.#brisk) this.#addTick(ownMs, tick);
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
  #addTick(intervalMs: number, tick: () => void): void {
    const ticker = this.#tickers.get(intervalMs) ?? startTicker(intervalMs);
    ticker.ticks.add(tick);
    this.#tickers.set(intervalMs, ticker);
  }

  #removeTick(intervalMs: number, tick: () => void): void {
    const ticker = this.#tickers.get(intervalMs);
    if (!ticker?.ticks.delete(tick) || ticker.ticks.size > 0) return;
    clearTimeout(ticker.timer);
    this.#tickers.delete(intervalMs);
  }
}

function startTicker(intervalMs: number): Ticker {
  const fire = (): void => {
    // First, since a tick may stop the ticker.
    ticker.timer = setTimeout(fire, onBeat(intervalMs));
    for (const tick of ticker.ticks) tick();
  };
  const ticker: Ticker = { ticks: new Set(), timer: setTimeout(fire, onBeat(intervalMs)) };
  return ticker;
}
