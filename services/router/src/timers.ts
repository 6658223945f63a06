import { pause } from "@agent-reach/protocol";
import { keys } from "./keys.ts";
import type { Reader } from "./ledger/reader.ts";
import type { Scope } from "./scope.ts";

const page = 256;
/** How late a timer can be when the replica that set it has died. */
const pollMs = 500;
/** Lets the replica that set a timer fire it before the others try. */
const maxYieldMs = 50;

/** Fires the store's timers. Any replica may, so firing one twice must be harmless; `fire` removes it when done. */
export class Timers {
  readonly #scope: Scope;
  readonly #reader: Reader;
  readonly #fire: (kind: string, id: string) => Promise<void>;
  #soonestExpected = Number.POSITIVE_INFINITY;
  #wakesAt = 0;
  #wake: (() => void) | undefined;
  #alarm: NodeJS.Timeout | undefined;

  constructor(scope: Scope, reader: Reader, fire: (kind: string, id: string) => Promise<void>) {
    this.#scope = scope;
    this.#reader = reader;
    this.#fire = fire;
  }

  start(): void {
    const { loops } = this.#scope;
    loops.signal.addEventListener("abort", () => this.#wake?.());
    loops.every("firing timers", 0, async () => {
      try {
        await this.#sleepUntil(await this.#fireDue());
      } catch (error) {
        await pause(pollMs, loops.signal);
        throw error;
      }
    });
  }

  /** This replica has just set a timer. */
  expect(at: number): void {
    if (!this.#wake) this.#soonestExpected = Math.min(this.#soonestExpected, at);
    else if (at < this.#wakesAt) this.#setAlarm(at);
  }

  /** Gives when to look again. */
  async #fireDue(): Promise<number> {
    const timers = await this.#reader.range({ index: keys.timers, limit: page });
    const now = this.#scope.store.now();
    const due = timers.filter(({ score }) => score <= now);
    await Promise.all(
      due.map(({ member }) => {
        const colon = member.indexOf(":");
        return this.#fire(member.slice(0, colon), member.slice(colon + 1));
      }),
    );
    if (due.length > 0) return now;
    return Math.min(now + pollMs, (timers[0]?.score ?? Number.POSITIVE_INFINITY) + Math.random() * maxYieldMs);
  }

  async #sleepUntil(at: number): Promise<void> {
    if (this.#scope.loops.signal.aborted) return;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      this.#setAlarm(Math.min(at, this.#soonestExpected));
    });
    clearTimeout(this.#alarm);
    this.#wake = undefined;
    this.#soonestExpected = Number.POSITIVE_INFINITY;
  }

  #setAlarm(at: number): void {
    clearTimeout(this.#alarm);
    this.#wakesAt = at;
    this.#alarm = setTimeout(() => this.#wake?.(), Math.max(0, at + 1 - this.#scope.store.now()));
  }
}
