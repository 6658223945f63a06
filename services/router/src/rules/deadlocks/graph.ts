// Who is stuck, in a graph of waits. A cycle is not enough: a task that waits for any of several is freed by any one.

/** Tasks of which one must end. A task needs this of each of its links; many tasks may share one. */
export interface Link {
  readonly ids: readonly string[];
}

/** The links of each task that is known. One that can go on, or has ended, has none. */
export type Graph<Kind extends Link> = ReadonlyMap<string, readonly Kind[]>;

/** A task, and the link that leads from it to the next of a cycle. */
export type Hop<Kind extends Link> = [id: string, link: Kind];

/** Works out who can go on, as tasks become known in any order. All of it takes time in step with the graph's size. */
export class Freedom<Kind extends Link> {
  readonly #free = new Set<string>();
  /** For each task, how many of its links still hold it. */
  readonly #left = new Map<string, number>();
  /** For each link, the tasks that it holds; undefined once a task that it leads to is free. */
  readonly #held = new Map<Kind, string[] | undefined>();
  readonly #leadTo = new Map<string, Kind[]>();

  isFree(id: string): boolean {
    return this.#free.has(id);
  }

  holds(link: Kind): boolean {
    return this.#held.get(link) !== undefined;
  }

  /** Gives those of the links that no earlier task had. */
  add(id: string, links: readonly Kind[]): Kind[] {
    const fresh = links.filter((link) => !this.#held.has(link));
    for (const link of fresh) {
      this.#held.set(link, link.ids.some((other) => this.#free.has(other)) ? undefined : []);
      for (const other of link.ids) listUnder(this.#leadTo, other, link);
    }
    const holding = links.filter((link) => this.holds(link));
    for (const link of holding) this.#held.get(link)?.push(id);
    this.#left.set(id, holding.length);
    if (holding.length === 0) this.#release(id);
    return fresh;
  }

  #release(first: string): void {
    const freed = [first];
    for (const id of freed) {
      this.#free.add(id);
      for (const link of this.#leadTo.get(id) ?? []) {
        for (const held of this.#held.get(link) ?? []) {
          this.#left.set(held, (this.#left.get(held) as number) - 1);
          if (this.#left.get(held) === 0) freed.push(held);
        }
        this.#held.set(link, undefined);
      }
    }
  }
}

/** The tasks that can never go on, each with the links that hold it. A task that is not in the graph counts as free. */
export function stuckIn<Kind extends Link>(graph: Graph<Kind>): Graph<Kind> {
  const freedom = new Freedom<Kind>();
  const named = [...graph].flatMap(([id, links]) => freedom.add(id, links)).flatMap(({ ids }) => ids);
  for (const id of new Set(named)) if (!graph.has(id)) freedom.add(id, []);
  const stuck = [...graph].filter(([id]) => !freedom.isFree(id));
  return new Map(stuck.map(([id, links]) => [id, links.filter((link) => freedom.holds(link))]));
}

/** All that a task leads to, itself first, and depth first. */
function reachedFrom<Kind extends Link>(graph: Graph<Kind>, start: string): Set<string> {
  const reached = new Set<string>();
  const followed = new Set<Kind>();
  for (const ahead = [start]; ahead.length > 0; ) {
    const id = ahead.pop() as string;
    if (reached.has(id)) continue;
    reached.add(id);
    for (const link of graph.get(id) ?? []) {
      if (!followed.has(link)) ahead.push(...link.ids.toReversed());
      followed.add(link);
    }
  }
  return reached;
}

/**
 * Where the trouble of a stuck task begins: tasks that all wait for each other and for no other, each with the one
 * link that holds it. So each is on a cycle, and none is merely behind one. `stuck` must have all that `id` leads to.
 */
export function knotOf<Kind extends Link>(stuck: Graph<Kind>, id: string): Graph<Kind> {
  const proof = new Map([...stuck].map(([each, links]) => [each, links.slice(0, 1)]));
  const backwards = reversed(proof);
  for (let start = id; ; ) {
    const ahead = [...reachedFrom(proof, start)];
    const behind = reachedFrom(backwards, start);
    const beyond = ahead.findLast((other) => !behind.has(other));
    if (beyond === undefined) return new Map(ahead.map((each) => [each, proof.get(each) as Kind[]]));
    start = beyond;
  }
}

/** The shortest cycle from a task of a knot back to it. */
export function cycleThrough<Kind extends Link>(knot: Graph<Kind>, id: string): Hop<Kind>[] {
  const cameBy = new Map<string, Hop<Kind>>();
  const followed = new Set<Kind>();
  const ahead = [id];
  for (const from of ahead) {
    const link = knot.get(from)?.[0] as Kind;
    if (followed.has(link)) continue;
    followed.add(link);
    for (const next of link.ids.filter((other) => !cameBy.has(other))) {
      cameBy.set(next, [from, link]);
      ahead.push(next);
    }
  }
  const cycle = [cameBy.get(id) as Hop<Kind>];
  for (const [from] of cycle) if (from !== id) cycle.push(cameBy.get(from) as Hop<Kind>);
  return cycle.reverse();
}

function reversed(graph: Graph<Link>): Graph<Link> {
  const holds = new Map<Link, string[]>();
  for (const [id, links] of graph) for (const link of links) listUnder(holds, link, id);
  const backwards = new Map<string, Link[]>();
  for (const [link, ids] of holds) {
    const back = { ids };
    for (const id of link.ids) listUnder(backwards, id, back);
  }
  return backwards;
}

function listUnder<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
