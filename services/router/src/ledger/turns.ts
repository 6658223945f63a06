/** Runs work with the same key one after another, in the order of the calls. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>();

  /** `work` is given how the one before it ended, if it had to wait for one. */
  take<Result>(key: string, work: (before?: PromiseSettledResult<unknown>) => Promise<Result>): Promise<Result> {
    const last = this.#last.get(key);
    const turn = last ? Promise.allSettled([last]).then(([before]) => work(before)) : work();
    this.#last.set(key, turn);
    const leave = (): void => {
      if (this.#last.get(key) === turn) this.#last.delete(key);
    };
    turn.then(leave, leave);
    return turn;
  }
}
