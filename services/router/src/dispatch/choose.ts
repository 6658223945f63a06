import { type Candidate, isFree, type Load } from "../routing/candidate.ts";
import { byVersionAndLoad } from "../routing/strategies/least-active.ts";
import { rules } from "../rules/all.ts";
import type { ChoiceContext } from "../rules/rule.ts";

let choices = 0;

/** The best of the candidates that have a free slot, for work that needs no contest. */
export function choose<C extends Candidate>(candidates: readonly C[], context: ChoiceContext): C | undefined {
  let best: C | undefined;
  for (const candidate of candidates) {
    if (!isFree(candidate) || !isEligible(candidate, context)) continue;
    if (!best || byVersionAndLoad(candidate, best) < 0) best = candidate;
  }
  if (best) countChoice(best.load);
  return best;
}

export function isEligible(candidate: Candidate, context: ChoiceContext): boolean {
  return rules.eligible.every((eligible) => eligible(candidate, context));
}

export function countChoice(load: Load): void {
  load.lastChosen = ++choices;
}
