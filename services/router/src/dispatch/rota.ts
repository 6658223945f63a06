import type { Offering } from "../fleet/card.ts";
import type { Candidate } from "../routing/candidate.ts";
import { byVersionAndLoad } from "../routing/strategies/least-active.ts";
import { countChoice } from "./choose.ts";

/** How many instances of one version are compared for a task. Up to this many, the choice is exact. */
export const shortlist = 32;

/** `benched` takes the instance out of the rota, until it is added again. */
export type Look<Item, C extends Candidate> = (item: Item) => C | "passed" | "benched";

/** The instances of one version, in a ring. */
interface Tier<Item> {
  offering: Offering;
  items: Item[];
  next: number;
  /** When it was last gone through with none found. */
  exhaustedAt: number;
}

/**
 * The instances that may have a queue's work where no contest is needed. Each choice compares the next few of them,
 * so it costs the same in a fleet of any size, and spreads the load nearly as evenly as comparing all would.
 */
export class Rota<Item extends { offering: Offering }> {
  /** The newest version first. */
  readonly #tiers: Tier<Item>[] = [];

  constructor(items: Iterable<Item>) {
    for (const item of items) this.add(item);
    // A rota is made anew after a quiet second, and must not start with the same few each time.
    for (const tier of this.#tiers)
      if (tier.items.length > shortlist) tier.next = Math.floor(Math.random() * tier.items.length);
  }

  /** Those that are not benched. */
  get items(): Item[] {
    return this.#tiers.flatMap(({ items }) => items);
  }

  add(item: Item): void {
    const { offering } = item;
    const age = (other: Offering): number =>
      other.version === offering.version ? 0 : offering.semver.compare(other.semver);
    const tier = this.#tiers.find((one) => age(one.offering) === 0);
    if (tier) tier.items.push(item);
    else {
      this.#tiers.push({ offering, items: [item], next: 0, exhaustedAt: Number.NEGATIVE_INFINITY });
      this.#tiers.sort((a, b) => b.offering.semver.compare(a.offering.semver));
    }
  }

  /**
   * The best of the newest version that has any to give. For a caller whose knowledge is `staleMs` old anyway, a
   * version that had none is not gone through again for that long: only its next few are looked at.
   */
  choose<C extends Candidate>(look: Look<Item, C>, staleMs = 0): C | undefined {
    for (const tier of this.#tiers) {
      const mayGlance = staleMs > 0 && tier.items.length > shortlist;
      const glance = mayGlance && performance.now() - tier.exhaustedAt < staleMs;
      const best = bestOf(tier, look, glance ? shortlist : tier.items.length);
      if (best) {
        countChoice(best.load);
        return best;
      }
      if (mayGlance && !glance) tier.exhaustedAt = performance.now();
    }
    return undefined;
  }
}

function bestOf<Item, C extends Candidate>(tier: Tier<Item>, look: Look<Item, C>, maxLooks: number): C | undefined {
  const { items } = tier;
  let best: C | undefined;
  const benched: number[] = [];
  // Once it has one, it looks no further than a shortlist, however few of those can be had.
  for (let looks = 0; looks < maxLooks && (!best || looks < shortlist); looks++) {
    // None can be less busy, and the ring gives the others their turns.
    if (best?.load.active === 0 && items.length > shortlist) break;
    if (tier.next >= items.length) tier.next = 0;
    const found = look(items[tier.next] as Item);
    if (found === "benched") benched.push(tier.next);
    else if (found !== "passed" && (!best || byVersionAndLoad(found, best) < 0)) best = found;
    tier.next++;
  }
  // From the back, so that what fills a gap is never one that is still to go.
  for (const at of benched.sort((a, b) => b - a)) {
    items[at] = items.at(-1) as Item;
    items.pop();
  }
  return best;
}
