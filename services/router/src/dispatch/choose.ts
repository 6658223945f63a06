import type { Candidate, Load } from "../routing/candidate.ts";
import { rules } from "../rules/all.ts";
import type { ChoiceContext } from "../rules/rule.ts";

let choices = 0;

export function isEligible(candidate: Candidate, context: ChoiceContext): boolean {
  return rules.eligible.every((eligible) => eligible(candidate, context));
}

export function countChoice(load: Load): void {
  load.lastChosen = ++choices;
}
