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

  /** One more task: one that was offered to this replica, or else a sign that any replica may take what there is. */
  announce(offered: boolean): void {
    this.wanted++;
    this.#announced++;
    this.#open ||= !offered;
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
