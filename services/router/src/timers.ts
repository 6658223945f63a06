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
  #alarm: NodeJS.Timeout | undefined;
  #alarmAt = Number.POSITIVE_INFINITY;
  #firing: Promise<void> | undefined;
  #lookAgain = false;

  constructor(scope: Scope, reader: Reader, fire: (kind: string, id: string) => Promise<void>) {
    this.#scope = scope;
    this.#reader = reader;
    this.#fire = fire;
  }

  start(): void {
    const { loops } = this.#scope;
    loops.signal.addEventListener("abort", () => clearTimeout(this.#alarm));
    loops.every("firing timers", pollMs, () => this.#look());
  }

  /** A timer is due at this time. One that is further off than the next poll is left to it. */
  expect(at: number): void {
    const { loops, store } = this.#scope;
    const inMs = at - store.now();
    if (at >= this.#alarmAt || inMs > pollMs + maxYieldMs || loops.signal.aborted) return;
    clearTimeout(this.#alarm);
    this.#alarmAt = at;
    this.#alarm = setTimeout(() => {
      this.#alarmAt = Number.POSITIVE_INFINITY;
      loops.run("firing timers", this.#look());
    }, Math.max(0, inMs) + 1);
  }

  #look(): Promise<void> {
    this.#lookAgain = true;
    this.#firing ??= this.#fireDue();
    return this.#firing;
  }

  async #fireDue(): Promise<void> {
    const { loops, store } = this.#scope;
    try {
      do {
        this.#lookAgain = false;
        const timers = await this.#reader.range({ index: keys.timers, limit: page });
        const now = store.now();
        const due = timers.filter(({ score }) => score <= now);
        await Promise.all(
          due.map(({ member }) => {
            const colon = member.indexOf(":");
            return this.#fire(member.slice(0, colon), member.slice(colon + 1));
          }),
        );
        if (due.length > 0) this.#lookAgain = true;
        else if (timers[0]) this.expect(timers[0].score + Math.random() * maxYieldMs);
      } while (this.#lookAgain && !loops.signal.aborted);
    } finally {
      this.#firing = undefined;
    }
  }
}
