/** Keeps things in the order in which they were asked for, on each of their lines, although some must upload first. */
export class Departures {
  readonly #last = new Map<string, Promise<unknown>>();

  /** While it is, nothing has anything to wait for. */
  get idle(): boolean {
    return this.#last.size === 0;
  }

  isBusy(line: string): boolean {
    return this.#last.has(line);
  }

  /** Calls `leave` once it is `ready`, and all that are before it on these lines have left or failed. */
  inTurn<Ready, Result>(
    lines: readonly string[],
    ready: Promise<Ready> | Ready,
    leave: (ready: Ready) => Result,
  ): Promise<Result> {
    const before = lines.map((line) => this.#last.get(line));
    // Boxed, so that the next does not wait for a promise that `leave` gives.
    const left = Promise.all([ready, ...before]).then(([value]) => ({ result: leave(value as Ready) }));
    const over: Promise<void> = Promise.allSettled([left, ...before]).then(() => {
      for (const line of lines) if (this.#last.get(line) === over) this.#last.delete(line);
    });
    for (const line of lines) this.#last.set(line, over);
    return left.then(({ result }) => result);
  }

  /** Resolves when all that were given so far have left or failed. */
  async flushed(): Promise<void> {
    await Promise.all(this.#last.values());
  }
}
