/** Parts that end together, each before those that it was started on. */
export class Lifetime {
  readonly #endings: (() => Promise<void> | void)[] = [];
  #ended: Promise<void> | undefined;

  /** If `start` fails, whatever it had started is ended. */
  static async of<T extends object>(start: (life: Lifetime) => Promise<T>): Promise<T & { stop(): Promise<void> }> {
    const life = new Lifetime();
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

  stopping<T extends { stop(): Promise<void> }>(part: T): T {
    this.atEnd(() => part.stop());
    return part;
  }

  #end(): Promise<void> {
    const endAll = async (): Promise<void> => {
      const failures: unknown[] = [];
      for (const end of this.#endings.toReversed()) {
        try {
          await end();
        } catch (error) {
          failures.push(error);
        }
      }
      if (failures.length > 0) throw failures[0];
    };
    this.#ended ??= endAll();
    return this.#ended;
  }
}
