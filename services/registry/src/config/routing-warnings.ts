import { type Document, type Draft, encodeConfig, keyOf, type Problem } from "@agent-reach/config";
import { compile } from "@agent-reach/config/expressions";
import { policiesOf } from "@agent-reach/config/in-force";
import type { Policy } from "@agent-reach/config/policies";
import { quote } from "@agent-reach/protocol";
import type { Capability } from "@agent-reach/protocol/registry";

/** On the policies in the files. Each of these may be meant, for now, but if it is a slip it fails in silence. */
export function routingWarnings({ documents }: Draft, applied: readonly Document[], offered: Capability[]): Problem[] {
  const policies = policiesOf(encodeConfig(applied));
  const probed = new Set([...policies.probes.values()].map(({ capability }) => capability));
  return policies.governed.flatMap((capability) => {
    const at = documents.get(keyOf({ kind: "Policy", name: capability }))?.source.at;
    const policy = policies.of(capability);
    if (!at || !policy) return [];
    const messages = [
      policy.canary && unknownVersion(capability, policy.canary.version, offered),
      readsVerified(policy) &&
        !probed.has(capability) &&
        `${quote(capability)} has no probe, so no candidate is verified`,
    ];
    return messages.flatMap((message) => (message ? { ...at, message } : []));
  });
}

function unknownVersion(capability: string, wanted: string, offered: Capability[]): string | undefined {
  const versions = new Set(
    offered.filter(({ name }) => name === capability).map(({ version }) => version.split("+")[0]),
  );
  if (versions.size === 0 || versions.has(wanted)) return undefined;
  const known = [...versions].slice(0, 10).join(", ");
  return `no agent has registered the canary's version ${wanted} of ${quote(capability)} yet; its versions are ${known}`;
}

function readsVerified({ strategy }: Policy): boolean {
  const filter = typeof strategy === "object" ? strategy.filter : undefined;
  return filter !== undefined && compile(filter).reads.some(({ path }) => path.join(".") === "candidate.verified");
}
