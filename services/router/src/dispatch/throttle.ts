import { type Contender, Line } from "./line.ts";

/** How late it opens when the word that there is room was lost. */
const pollMs = 1000;
/** Gives each replica a chance to be first: the one that frees a place would otherwise always take it again. */
const jitterMs = 4;

/** What this replica knows of one meter. It only spares takes that would get nothing: the store has the last word. */
export class Throttle<Queue extends Contender> {
  readonly line = new Line<Queue>();
  /** How often there has been word of room. */
  rooms = 0;
  #closed = false;
  /** From the time that it stops a take until nobody waits for it. */
  #scarce = false;
  #takes = 0;
  readonly #opened: () => void;
  #alarm: NodeJS.Timeout | undefined;
  #opensAt = 0;

  constructor(opened: () => void) {
    this.#opened = opened;
  }

  /** While room is scarce, takes go one at a time: else it would fall to whichever reached the store next. */
  get blocks(): boolean {
    return this.#closed || (this.#scarce && this.#takes > 0);
  }

  get idle(): boolean {
    return !this.#closed && this.#takes === 0 && this.line.empty;
  }

  asked(): void {
    this.#takes++;
  }

  answered(): void {
    this.#takes--;
    if (this.idle) this.#scarce = false;
  }

  close(forMs = pollMs): void {
    this.#openIn(Math.min(forMs, pollMs));
    this.#closed = true;
    this.#scarce = true;
  }

  hasRoom(): void {
    this.rooms++;
    if (this.#closed) this.#openIn(0);
  }

  /** The earlier time stands, so that a stream of news cannot put it off. */
  #openIn(ms: number): void {
    const inMs = Math.max(0, ms) + Math.random() * jitterMs;
    if (this.#closed && this.#opensAt <= performance.now() + ms + jitterMs) return;
    clearTimeout(this.#alarm);
    this.#opensAt = performance.now() + inMs;
    this.#alarm = setTimeout(() => {
      this.#closed = false;
      this.#opened();
    }, inMs).unref();
  }
}
