import type { Capability } from "@agent-reach/protocol/registry";
import type { WordScores } from "./lexical.ts";

/** By words alone, a capability fits if it has one of a request's 16 words, all being equally rare. */
const minCoverage = 0.25;
/** With one of four it fits whatever a model says, which may not know a name or a code. */
const sureCoverage = 0.5;
const meaningShare = 0.75;
/** With no word in common, that takes a nearness of 0.24. */
const minBlend = 0.18;

export interface Ranked {
  capability: Capability;
  score: number;
}

/** The best of those that fit. Equals keep their order. `nearness` is NaN, or absent, where no model has a say. */
export function rank(
  query: string,
  capabilities: readonly Capability[],
  { strength, coverage }: WordScores,
  nearness: readonly number[],
  limit: number,
): Ranked[] {
  const best: Ranked[] = [];
  const name = query.trim();
  for (const [i, capability] of capabilities.entries()) {
    const score = capability.name === name ? 1 : scoreOf(strength[i] as number, coverage[i] as number, nearness[i]);
    if (score <= (best[limit - 1]?.score ?? 0)) continue;
    best.splice(best.findLastIndex((other) => other.score >= score) + 1, 0, { capability, score });
    best.length = Math.min(best.length, limit);
  }
  return best;
}

/** 0 if it does not fit. */
function scoreOf(strength: number, coverage: number, nearness = Number.NaN): number {
  const byWords = Math.tanh(strength);
  if (Number.isNaN(nearness)) return coverage >= minCoverage ? byWords : 0;
  const blend = meaningShare * nearness + (1 - meaningShare) * byWords;
  return blend >= minBlend || coverage >= sureCoverage ? blend : 0;
}
