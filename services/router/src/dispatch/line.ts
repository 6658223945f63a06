/** After this many starts of a higher priority while it is first of its own, a queue has the next one. */
export const patience = 10;

export interface Contender {
  /** 0 for the highest priority. */
  readonly level: number;
  /** The starts by which it has been passed. Takes in flight count, so it can be below 0 for a moment. */
  passed: number;
}

/** The queues that wait for one thing, such as an instance's slots: highest priority first, and equals in turn. */
export class Line<Queue extends Contender> {
  readonly #levels: Set<Queue>[] = [new Set(), new Set(), new Set()];

  get empty(): boolean {
    return this.#levels.every(({ size }) => size === 0);
  }

  /** One that is there already keeps its place. */
  add(queue: Queue): void {
    this.#levels[queue.level]?.add(queue);
  }

  has(queue: Queue): boolean {
    return this.#levels[queue.level]?.has(queue) === true;
  }

  /** Removes the queue whose turn it is, and gives how many tasks it may start in that turn. */
  next(): { queue: Queue; turn: number } | undefined {
    const firsts = this.firstsBelow(-1);
    const overdue = firsts.findLast((queue, index) => index > 0 && queue.passed >= patience);
    const queue = overdue ?? firsts[0];
    if (!queue) return undefined;
    this.#levels[queue.level]?.delete(queue);
    return { queue, turn: overdue ? 1 : Math.min(...firsts.slice(1).map(({ passed }) => patience - passed)) };
  }

  /** The first queue of each lower priority. */
  firstsBelow(level: number): Queue[] {
    const firsts: Queue[] = [];
    for (let below = level + 1; below < this.#levels.length; below++) {
      const [first] = this.#levels[below] as Set<Queue>;
      if (first) firsts.push(first);
    }
    return firsts;
  }
}

/** Counts a take of `count` against the queues that it passes, and gives the function to call with how many it got. */
export function overtake(queue: Contender, passed: Iterable<Contender>, count: number): (taken: number) => void {
  const spent = Math.min(queue.passed, patience);
  queue.passed -= spent;
  for (const other of passed) other.passed += count;
  return (taken) => {
    for (const other of passed) other.passed -= count - taken;
    if (taken === 0) queue.passed += spent;
  };
}
