import { residentServing } from "@agent-reach/protocol";
import { type Capability, CapabilitySchema } from "@agent-reach/protocol/registry";
import { toBinary } from "@bufbuild/protobuf";
import semver from "semver";
import type { View } from "./directory.ts";
import { byText, type Paging } from "./pages.ts";
import { cardsInUse } from "./roster.ts";

export interface ListedOffering {
  capability: Capability;
  agent: string;
  agentVersion: string;
  liveInstances: number;
  lastSeenAtMs: bigint;
}

export const newestFirst = (a: string, b: string): number => semver.compareBuild(b, a);

export const offeringPaging: Paging<ListedOffering> = {
  keyOf: ({ capability, agent, agentVersion }) => [capability.name, capability.version, agent, agentVersion],
  order: [byText, newestFirst, byText, newestFirst],
  bytesOf: ({ capability }) => toBinary(CapabilitySchema, capability).length,
};

/** Those of one capability, or of all if `name` is empty. */
export function offeringsOf(view: View, name: string): ListedOffering[] {
  // Where cards of one agent version describe a capability differently, the one registered last speaks.
  const latest = new Set(view.known.flatMap(({ sealed }) => sealed.card.capabilities));
  const offerings = new Map<string, ListedOffering>();
  for (const { sealed, liveInstances, lastSeenAt } of cardsInUse(view)) {
    const { name: agent, version: agentVersion, capabilities } = sealed.card;
    for (const capability of capabilities) {
      // The mesh's own come and go with their tasks.
      if (residentServing(capability.name)) continue;
      if (name !== "" && capability.name !== name) continue;
      const key = [capability.name, capability.version, agent, agentVersion].join("\n");
      const offering = offerings.get(key) ?? { capability, agent, agentVersion, liveInstances: 0, lastSeenAtMs: 0n };
      offerings.set(key, offering);
      if (latest.has(capability)) offering.capability = capability;
      offering.liveInstances += liveInstances;
      if (lastSeenAt > offering.lastSeenAtMs) offering.lastSeenAtMs = BigInt(lastSeenAt);
    }
  }
  return [...offerings.values()];
}
