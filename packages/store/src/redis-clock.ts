/** A server's time, carried forward on this machine's monotonic clock, so that its wall clock plays no part. */
export class RedisClock {
  #offset = Number.NEGATIVE_INFINITY;
  #latest = 0;

  /**
   * The server read `time` at some point between the two local instants. The estimate moves only as far as that
   * proves it wrong, so a slow reply does not spoil it.
   */
  observe(time: number, sentAt: number, receivedAt: number): void {
    this.#offset = Math.min(Math.max(this.#offset, time - receivedAt), time + 1 - sentAt);
  }

  /** Follows the server even if its clock is set back. */
  estimate(): number {
    return Math.floor(performance.now() + this.#offset);
  }

  now(): number {
    this.#latest = Math.max(this.#latest, this.estimate());
    return this.#latest;
  }
}
