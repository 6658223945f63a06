/**
 * How many tasks of one queue this replica believes that nobody has asked for yet. It decides only when to try a take:
 * too high costs an empty one, and too low is put right by the next answer or sweep.
 */
export class Backlog {
  wanted = 0;
  #announced = 0;
  #asked = 0;

  get idle(): boolean {
    return this.wanted === 0 && this.#asked === 0;
  }

  announce(): void {
    this.wanted++;
    this.#announced++;
  }

  /** Notes a take of `count`, and gives the function to call with how many it left. */
  ask(count: number): (left: number) => void {
    const announcedBefore = this.#announced;
    this.#asked += count;
    return (left) => {
      this.#asked -= count;
      this.wanted = Math.max(0, left + (this.#announced - announcedBefore) - this.#asked);
    };
  }
}
