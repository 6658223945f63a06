import type { Feature } from "../plan.ts";
import type { Random } from "../world/random.ts";

export const agentNames = ["alpha", "beta"];
/** The first agent of each name serves the region at the same place, so a selector and a filter can agree. */
export const regions = ["east", "west"];
export const [usualVersion, canaryVersion] = ["1.0.0", "2.0.0"];

export interface Card {
  name: string;
  version: string;
  tags: string[];
  metadata: { rank: number; trusted?: true };
}

export interface Member {
  card: Card;
  concurrency: number;
  /** It throws at once this often, whatever its script says. */
  failureChance: number;
}

export function drawFleet(random: Random, uses: (feature: Feature) => boolean): Member[] {
  const poor = uses("a poor agent");
  return Array.from({ length: random.integer(2, 5) }, (_, rank) => {
    const isNew = uses("canaries") && (rank === 1 || (rank > 1 && random.chance(0.3)));
    return {
      card: {
        name: agentNames[rank % agentNames.length],
        version: isNew ? canaryVersion : usualVersion,
        tags: ["anywhere", ...regions.filter((_, at) => at === rank || random.chance(0.3))],
        metadata: rank < 2 || random.chance(0.5) ? { rank, trusted: true } : { rank },
      },
      concurrency: random.pick([1, 2, 4, 8]),
      failureChance: poor && (isNew || rank === 1) ? random.pick([0.5, 1]) : 0,
    };
  });
}
