import {
  doCapability,
  isBuiltIn,
  may,
  type Principal,
  quote,
  ReachError,
  residentServing,
  webhookCapability,
} from "@agent-reach/protocol";
import { distance } from "fastest-levenshtein";
import type { Roster } from "../../fleet/roster.ts";
import type { Rule } from "../rule.ts";
import { notCallable } from "../webhooks/rule.ts";

/** A capability that was never registered is far more often a typing error than an agent yet to come. */
export const knownCapability: Rule = {
  admit({ record: { capability, onComplete, reports }, world: { roster } }, { authority }) {
    if (!isBuiltIn(capability) && !reports) checkKnown("the capability", capability, roster, authority);
    if (onComplete) checkKnown("the onComplete capability", onComplete, roster, authority);
  },
};

function checkKnown(what: string, capability: string, roster: Roster, authority: Principal): void {
  if (capability === webhookCapability) throw notCallable();
  // It is the task that brings an orchestrator.
  if (capability === doCapability) return;
  const resident = roster.retiredFrom(capability);
  if (resident) {
    const advice = 'only the tasks that had begun go on; apply it again, or see "reach config history"';
    throw new ReachError(
      "UNKNOWN_CAPABILITY",
      `${what} ${quote(capability)} is ${resident.aNoun} that was removed: ${advice}`,
    );
  }
  if (roster.knows(capability)) return;
  const nearest = [...roster.capabilities()]
    .filter((name) => !residentServing(name) && may(authority, "call", name))
    .map((name) => ({ name, edits: distance(name.toLowerCase(), capability.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits)
    // After the nearest, only those that are nearly as near.
    .filter(({ edits }, index, [first]) => index < 3 && edits <= 2 * (first?.edits ?? 0))
    .map(({ name }) => quote(name));
  const none = authority.grant ? "none that this token may call" : "none";
  const hint =
    nearest.length > 0
      ? `the nearest ${nearest.length > 1 ? "are" : "is"} ${nearest.join(", ")}; see "reach capabilities"`
      : `${none} is registered in the namespace ${quote(authority.namespace)}; start an agent first`;
  throw new ReachError("UNKNOWN_CAPABILITY", `no agent has offered ${what} ${quote(capability)}: ${hint}`);
}
