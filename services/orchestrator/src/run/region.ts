import type { TaskHandle } from "@agent-reach/sdk";
import { withdraw } from "./children.ts";
import type { Moment } from "./frame.ts";
import type { Halt, Journal } from "./journal.ts";

/**
 * The steps that fail together: the whole run, or a repeat whose failure the run can go on from.
 * Once it is halted it makes no new task, and only rejoins those that it has, so every replay finds the same ones.
 */
export class Region {
  /** Each comes later in the list than those that it followed. */
  readonly moments: Moment[] = [];
  readonly #key: string;
  readonly #journal: Journal;
  readonly #outer: Region | undefined;
  readonly #inner = new Set<Region>();
  readonly #withdrawable = new Set<TaskHandle>();
  readonly #stopping = new AbortController();

  constructor(journal: Journal, key = "", outer?: Region) {
    this.#journal = journal;
    this.#key = key;
    this.#outer = outer;
    if (outer) outer.#inner.add(this);
    if (this.halt || outer?.signal.aborted) this.#stopping.abort();
  }

  /** Its own first failure. */
  get halt(): Halt | undefined {
    return this.#journal.halts.get(this.#key);
  }

  get halted(): boolean {
    return this.halt !== undefined || this.#outer?.halted === true;
  }

  /** Aborts once the halt is written. Were anything canceled sooner, a replay might take that for the first failure. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  async fail(halt: Halt): Promise<void> {
    await this.#journal.note({ type: "halted", region: this.#key, ...halt });
    this.#stop();
  }

  /** Awaits a call that has nothing to compensate, and so need not start once the region has failed. */
  async resultUnlessWithdrawn(handle: TaskHandle): Promise<unknown> {
    if (this.signal.aborted) withdrawSoon(handle);
    this.#withdrawable.add(handle);
    try {
      return await handle.result();
    } finally {
      this.#withdrawable.delete(handle);
    }
  }

  /** Leaves to the outer region whatever it has not compensated itself. */
  close(): void {
    if (!this.#outer) return;
    this.#outer.#inner.delete(this);
    if (!this.halt) for (const moment of this.moments) this.#outer.moments.push(moment);
  }

  #stop(): void {
    if (this.signal.aborted) return;
    this.#stopping.abort();
    for (const handle of this.#withdrawable) withdrawSoon(handle);
    for (const region of this.#inner) region.#stop();
  }
}

function withdrawSoon(handle: TaskHandle): void {
  // If this fails, the task runs and is waited for, which is slower and no less right.
  withdraw(handle).catch(() => {});
}
