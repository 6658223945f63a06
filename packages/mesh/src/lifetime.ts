import { pause } from "@agent-reach/protocol";

/** Parts that end together, each before those that it was started on. */
export class Lifetime {
  readonly #endings: (() => Promise<void> | void)[] = [];
  readonly #patienceMs: number | undefined;
  #ended: Promise<void> | undefined;
  #overdue: Promise<void> = new Promise(() => {});

  private constructor(patienceMs: number | undefined) {
    this.#patienceMs = patienceMs;
  }

  /** If `start` fails, whatever it had started is ended. `patienceMs` is for all the `stopping` parts together. */
  static async of<T extends object>(
    start: (life: Lifetime) => Promise<T>,
    patienceMs?: number,
  ): Promise<T & { stop(): Promise<void> }> {
    const life = new Lifetime(patienceMs);
    try {
      return { ...(await start(life)), stop: () => life.#end() };
    } catch (error) {
      // Why it could not start matters more than any trouble in clearing up.
      await life.#end().catch(() => {});
      throw error;
    }
  }

  atEnd(end: () => Promise<void> | void): void {
    this.#endings.push(end);
  }

  closing<T extends { close(): Promise<void> | void }>(part: T): T {
    this.atEnd(() => part.close());
    return part;
  }

  /** One that outlasts the patience waits for a server that does not answer, and is left to fail as its driver closes. */
  stopping<T extends { stop(): Promise<void> }>(part: T): T {
    this.atEnd(() => Promise.race([part.stop(), this.#overdue]));
    return part;
  }

  #end(): Promise<void> {
    const endAll = async (): Promise<void> => {
      const failures: unknown[] = [];
      const over = new AbortController();
      if (this.#patienceMs !== undefined) this.#overdue = pause(this.#patienceMs, over.signal);
      for (const end of this.#endings.toReversed()) {
        try {
          await end();
        } catch (error) {
          failures.push(error);
        }
      }
      over.abort();
      if (failures.length > 0) throw failures[0];
    };
    this.#ended ??= endAll();
    return this.#ended;
  }
}
