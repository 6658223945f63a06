/** Things that actions have in common. Each lives for as long as one of them holds it. */
export class Shared<T extends { close(): void }> {
  readonly #held = new Map<string, { value: T; holders: number }>();

  /** `released` ends the hold. */
  hold(identity: unknown, make: () => T, released: AbortSignal): T {
    const key = JSON.stringify(identity);
    const entry = this.#held.get(key) ?? { value: make(), holders: 0 };
    this.#held.set(key, entry);
    entry.holders++;
    const release = (): void => {
      if (--entry.holders > 0) return;
      this.#held.delete(key);
      entry.value.close();
    };
    if (released.aborted) release();
    else released.addEventListener("abort", release, { once: true });
    return entry.value;
  }
}
