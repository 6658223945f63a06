import { rules } from "../rules/all.ts";
import type { Candidate, ChoiceContext } from "../rules/rule.ts";

let choices = 0;

/** The best of the candidates that have a free slot, by the rules of the choose point. */
export function choose<C extends Candidate>(candidates: readonly C[], context: ChoiceContext): C | undefined {
  let best: C | undefined;
  for (const candidate of candidates) {
    if (candidate.load.active >= candidate.load.concurrency) continue;
    if (!rules.eligible.every((eligible) => eligible(candidate, context))) continue;
    if (!best || isBetter(candidate, best)) best = candidate;
  }
  if (best) best.load.lastChosen = ++choices;
  return best;
}

function isBetter(a: Candidate, b: Candidate): boolean {
  for (const compare of rules.compare) {
    const order = compare(a, b);
    if (order !== 0) return order < 0;
  }
  return false;
}
