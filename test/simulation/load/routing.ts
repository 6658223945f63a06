import type { Feature } from "../plan.ts";
import type { Random } from "../world/random.ts";
import { type Card, canaryVersion } from "./fleet.ts";

const routed = ["plain", "safe", "outer", "leaf1", "leaf2"];
const strategies = ["least_active", "lowest_latency", "load", "profile", "adaptive", "adaptive", "adaptive"];

/** Each with its meaning, for the checks. Whatever agent a task of the load selects, one of that name passes. */
export const filters: Record<string, (task: { region?: string; priority?: string }, card: Card) => boolean> = {
  'task.input.?region.orValue("anywhere") in candidate.tags': ({ region }, { tags }) =>
    !region || tags.includes(region),
  'task.priority != "high" || candidate.metadata.rank < 2': ({ priority }, { metadata }) =>
    priority !== "high" || metadata.rank < 2,
  // It fails for a card that lacks the field.
  "candidate.metadata.trusted": (_, { metadata }) => metadata.trusted === true,
};

const scores = [
  "candidate.successRate - 0.1 * candidate.metadata.rank",
  'task.priority == "low" ? candidate.latencyMs : -candidate.latencyMs',
];

/** The fields of a policy that choose an instance. */
export interface Routing {
  strategy?: string | { filter?: string; score?: string };
  patienceMs?: number;
  /** The weight of `canaryVersion`, in percent. */
  canary?: number;
}

/** What is applied at one time, by capability. */
export interface Routings {
  at: number;
  of: Record<string, Routing | undefined>;
}

/** In the order of their times. The first is there from the start. */
export function drawRoutings(random: Random, uses: (feature: Feature) => boolean, until: number): Routings[] {
  const maybe = <T>(feature: Feature, chance: number, value: T) =>
    uses(feature) && random.chance(chance) ? value : undefined;
  const expression = () => ({ filter: random.pick(Object.keys(filters)), score: random.pick([undefined, ...scores]) });
  const routing = (): Routing => ({
    strategy: maybe("expressions", 0.5, expression()) ?? maybe("strategies", 0.8, random.pick(strategies)),
    patienceMs: maybe("patience", 0.8, random.pick([0, 100, 2500])),
    canary: maybe("canaries", 0.6, random.pick([10, 50, 50, 90])),
  });
  const changes = Array.from({ length: uses("routing changes") ? 2 : 0 }, () => random.integer(500, until));
  return [0, ...changes.sort((a, b) => a - b)].map((at) => ({
    at,
    of: Object.fromEntries(routed.map((capability) => [capability, routing()])),
  }));
}

/** As they are written in a policy. */
export function fieldsOf({ strategy, patienceMs, canary }: Routing = {}): object {
  return {
    strategy,
    patience: patienceMs === undefined ? undefined : `${patienceMs}ms`,
    canary: canary && { version: canaryVersion, weight: `${canary}%` },
  };
}
