import { messageOf, oncePerTurn } from "@agent-reach/protocol";
import { keys } from "./keys.ts";
import type { Committer } from "./ledger/committer.ts";
import type { Reader } from "./ledger/reader.ts";
import type { Scope } from "./scope.ts";

const maxFiring = 512;
/** How late a timer can be when the replica that set it has died; twice that if this one dozes. */
const pollMs = 500;
/** A timer that is this near keeps the polls from slowing down, so that it fires on time. */
const nearMs = 3000;
/** Lets the replica that set a timer fire it before the others try. */
const maxYieldMs = 50;
const maxPostponeMs = 2000;

/** Undefined for a kind that only a newer release knows. */
type Fire = (kind: string, subject: string) => Promise<void> | undefined;

/**
 * Fires the store's timers. Any replica may, so firing one twice must be harmless; `fire` removes it when done.
 * One that is slow holds up no other, and one that fails goes behind them.
 */
export class Timers {
  readonly #scope: Scope;
  readonly #parts: { reader: Reader; committer: Committer };
  readonly #fire: Fire;
  readonly #firing = new Set<string>();
  /** While the index is being read: the timers that were done meanwhile, which the read may still show. */
  #done: Set<string> | undefined;
  #alarm: NodeJS.Timeout | undefined;
  #alarmAt = Number.POSITIVE_INFINITY;
  #looking: Promise<void> | undefined;
  #lookAgain = false;
  #warnedAt = Number.NEGATIVE_INFINITY;
  readonly #lookSoon = oncePerTurn(() => {
    // The poll reports a store that cannot be read.
    if (!this.#scope.loops.signal.aborted)
      this.#scope.loops.run(
        "firing timers",
        this.#look().catch(() => {}),
      );
  });

  constructor(scope: Scope, parts: { reader: Reader; committer: Committer }, fire: Fire) {
    this.#scope = scope;
    this.#parts = parts;
    this.#fire = fire;
  }

  start(): void {
    const { loops } = this.#scope;
    loops.signal.addEventListener("abort", () => clearTimeout(this.#alarm));
    loops.every("firing timers", pollMs, () => this.#look());
  }

  /** A timer is due at this time. One that is further off than the next poll is left to it. */
  expect(at: number, timer?: string): void {
    const { loops, store } = this.#scope;
    const inMs = at - store.now();
    if (inMs < nearMs) loops.stir();
    if (timer !== undefined && inMs <= 0) this.#begin(timer);
    else if (at < this.#alarmAt && inMs <= pollMs + maxYieldMs && !loops.signal.aborted) {
      clearTimeout(this.#alarm);
      this.#alarmAt = at;
      this.#alarm = setTimeout(() => {
        this.#alarmAt = Number.POSITIVE_INFINITY;
        this.#lookSoon();
      }, Math.max(0, inMs) + 1);
    }
  }

  #look(): Promise<void> {
    this.#lookAgain = true;
    this.#looking ??= this.#beginDue();
    return this.#looking;
  }

  async #beginDue(): Promise<void> {
    const { loops, store } = this.#scope;
    try {
      while (this.#lookAgain && !loops.signal.aborted) {
        this.#lookAgain = false;
        const done = new Set<string>();
        this.#done = done;
        const { reader } = this.#parts;
        const now = store.now();
        const [due, [next]] = await Promise.all([
          reader.range({ index: keys.timers, max: now, limit: maxFiring }),
          reader.range({ index: keys.timers, min: now + 1, limit: 1 }),
        ]);
        for (const { member } of due) if (!done.has(member)) this.#begin(member);
        if (next) this.expect(next.score + Math.random() * maxYieldMs);
      }
    } finally {
      this.#done = undefined;
      this.#looking = undefined;
    }
  }

  #begin(timer: string): void {
    const { loops } = this.#scope;
    if (this.#firing.has(timer) || this.#firing.size >= maxFiring || loops.signal.aborted) return;
    this.#firing.add(timer);
    loops.run("firing a timer", this.#run(timer));
  }

  async #run(timer: string): Promise<void> {
    const colon = timer.indexOf(":");
    try {
      await (this.#fire(timer.slice(0, colon), timer.slice(colon + 1)) ?? this.#postpone(timer));
      this.#lookSoon();
    } catch (error) {
      if (performance.now() - this.#warnedAt > 60_000 && !this.#scope.loops.signal.aborted) {
        this.#warnedAt = performance.now();
        this.#scope.log.warn(`the timer ${JSON.stringify(timer)} failed, and will be retried: ${messageOf(error)}`);
      }
      await this.#postpone(timer).catch(() => {});
    } finally {
      this.#firing.delete(timer);
      this.#done?.add(timer);
    }
  }

  async #postpone(member: string): Promise<void> {
    const score = this.#scope.store.now() + Math.round((0.25 + 0.75 * Math.random()) * maxPostponeMs);
    await this.#parts.committer.commit({
      guards: [{ on: "member", index: keys.timers, member, present: true }],
      writes: [{ op: "add", index: keys.timers, member, score }],
    });
  }
}
