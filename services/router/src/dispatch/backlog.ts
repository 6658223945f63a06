/**
 * How many tasks of one queue this replica believes that nobody has asked for yet. It decides only when to try a take:
 * too high costs an empty one, and too low is put right by the next answer or sweep.
 */
export class Backlog {
  wanted = 0;
  #announced = 0;
  #asked = 0;
  /** Whether what a take leaves is anybody's. If not, it is on offer to a better instance on another replica. */
  #open = false;

  get idle(): boolean {
    return this.wanted === 0 && this.#asked === 0;
  }

  /** More tasks: ones that were offered to this replica, or else a sign that any replica may take what there is. */
  announce(offered: boolean, count = 1): void {
    this.wanted += count;
    this.#announced += count;
    this.#open ||= !offered;
  }

  /** The queue was seen to hold this many. */
  counted(size: number): void {
    this.announce(false, Math.max(0, size - this.wanted - this.#asked));
  }

  /** A take was kept from what it asked for, so that is anybody's now. Gives whether other replicas may not know. */
  giveUp(): boolean {
    const wasOffered = !this.#open;
    this.#open = true;
    return wasOffered;
  }

  /** Notes a take of `count`, and gives the function to call with how many it left. */
  ask(count: number): (left: number) => void {
    const announcedBefore = this.#announced;
    this.#asked += count;
    return (left) => {
      this.#asked -= count;
      const unasked = Math.max(0, left + (this.#announced - announcedBefore) - this.#asked);
      this.wanted = this.#open ? unasked : Math.min(this.wanted, unasked);
      if (this.idle) this.#open = false;
    };
  }
}
