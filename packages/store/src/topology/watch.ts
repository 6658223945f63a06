import { messageOf, onBeat, pause } from "@agent-reach/protocol";

const wellMs = 1_000;
const unwellMs = 100;

/** Repeats a check, more often while it fails, and warns once of each spell of failures. */
export class Watch {
  /** Why the last check failed, if it did. */
  fault: unknown;
  readonly #check: () => Promise<void>;
  readonly #warn: (message: string) => void;
  #woken = new AbortController();
  #stopped = false;

  constructor(check: () => Promise<void>, warn: (message: string) => void) {
    this.#check = check;
    this.#warn = warn;
  }

  /** Gives the failure of `first`, which stands for the first check, and goes on even so. */
  async start(first: () => Promise<void>): Promise<void> {
    try {
      await first();
    } catch (error) {
      this.fault = error;
      throw error;
    } finally {
      void this.#repeat();
    }
  }

  /** Has the next check begin now, or as soon as the present one ends. */
  wake(): void {
    this.#woken.abort();
  }

  stop(): void {
    this.#stopped = true;
    this.wake();
  }

  async #repeat(): Promise<void> {
    while (!this.#stopped) {
      await pause(this.fault ? unwellMs : onBeat(wellMs), this.#woken.signal);
      if (this.#stopped) return;
      if (this.#woken.signal.aborted) this.#woken = new AbortController();
      try {
        await this.#check();
        this.fault = undefined;
      } catch (error) {
        if (!this.fault && !this.#stopped) this.#warn(messageOf(error));
        this.fault = error;
      }
    }
  }
}
