// How each canary stands, for "reach doctor".
import type { Canary } from "@agent-reach/config/policies";
import { type Observation, quote } from "@agent-reach/protocol";
import type { Roster } from "../../fleet/roster.ts";
import type { Canaries } from "./canaries.ts";
import { afterRollback, describeRollback } from "./chore.ts";
import { isOnTrial } from "./rule.ts";
import { describeScores } from "./verdict.ts";

export async function examineCanaries(roster: Roster, canaries: Canaries): Promise<Observation[]> {
  await canaries.refresh();
  return roster.policies.governed.flatMap((capability) => {
    const canary = roster.policies.of(capability)?.canary;
    return canary ? { check: "canaries", ...standingOf(capability, canary, roster, canaries) } : [];
  });
}

function standingOf(
  capability: string,
  canary: Canary,
  roster: Roster,
  canaries: Canaries,
): Omit<Observation, "check"> {
  const rollout = canaries.rolloutOf(capability);
  if (rollout?.rollback)
    return { level: "warning", message: describeRollback(rollout.rollback), nextStep: afterRollback };
  const name = `the canary of ${quote(capability)}, version ${canary.version},`;
  const live = new Set(roster.match({ capability }).seats.map(({ offering }) => offering.version));
  if ([...live].some((version) => isOnTrial(canary, version))) {
    return { level: "ok", message: `${name} gets ${canary.weight}% of the tasks; ${describeScores(rollout)}` };
  }
  return {
    level: "warning",
    message: `${name} has no live instance${live.size > 0 ? `; all the tasks go to ${[...live].join(", ")}` : ""}`,
    nextStep:
      "start that version, or correct \"version\" in the policy, which is the capability's own and not its agent's",
  };
}
