import { type Document, type Draft, encodeConfig, keyOf, type Problem } from "@agent-reach/config";
import { policiesOf } from "@agent-reach/config/in-force";
import { type Policy, probeCaller } from "@agent-reach/config/policies";
import { matchesAny, quote } from "@agent-reach/protocol";

/** Warnings, at whichever of the two is in the files. A probe that a policy keeps from running verifies nobody, in silence. */
export function barredProbes({ documents }: Draft, applied: readonly Document[]): Problem[] {
  if (!applied.some(({ kind }) => kind === "Probe")) return [];
  const policies = policiesOf(encodeConfig(applied));
  return [...policies.probes.values()].flatMap(({ name, capability }) => {
    const given =
      documents.get(keyOf({ kind: "Probe", name })) ?? documents.get(keyOf({ kind: "Policy", name: capability }));
    const bar = barIn(policies.of(capability));
    if (!given || !bar) return [];
    const message = `the probe ${quote(name)} will never run, since the policy of ${quote(capability)} ${bar}`;
    return [{ ...given.source.at, message }];
  });
}

function barIn(policy: Policy | undefined): string | undefined {
  if (policy?.callers && !matchesAny(policy.callers, probeCaller)) {
    return `lacks "${probeCaller}" among its "callers"; add it there`;
  }
  if (!policy?.approval || policy.approval.if !== undefined) return undefined;
  return `holds every task for approval; to let probes pass, give the approval \`if: caller != "${probeCaller}"\``;
}
