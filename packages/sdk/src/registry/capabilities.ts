import { type Capability, type Offering, RegistryService } from "@agent-reach/protocol/registry";
import type { Connection } from "../connection/connection.ts";
import { wholeList } from "../connection/pages.ts";
import { name } from "../values/options.ts";
import { dateOf } from "../values/time.ts";

export type JsonSchema = boolean | { readonly [keyword: string]: unknown };

/** A capability as a card states it. */
export interface CapabilityInfo {
  name: string;
  version: string;
  description: string;
  examples: unknown[];
  inputSchema?: JsonSchema | undefined;
  outputSchema?: JsonSchema | undefined;
  idempotent: boolean;
  /** From 0 to 1: what the agent claims, if it claims anything. */
  confidence?: number | undefined;
}

/** One version of a capability, as one agent offers it. */
export interface CapabilityOffering extends CapabilityInfo {
  agent: string;
  agentVersion: string;
  liveInstances: number;
  lastSeenAt: Date;
}

export function toCapabilityInfo(capability: Capability): CapabilityInfo {
  const { inputSchemaJson, outputSchemaJson } = capability;
  return {
    name: capability.name,
    version: capability.version,
    description: capability.description,
    examples: capability.examplesJson.map((json) => JSON.parse(json)),
    inputSchema: inputSchemaJson ? JSON.parse(inputSchemaJson) : undefined,
    outputSchema: outputSchemaJson ? JSON.parse(outputSchemaJson) : undefined,
    idempotent: capability.idempotent,
    confidence: capability.confidence,
  };
}

function toOffering({ capability, agent, agentVersion, liveInstances, lastSeenAtMs }: Offering): CapabilityOffering {
  const lastSeenAt = dateOf(lastSeenAtMs);
  return { ...toCapabilityInfo(capability as Capability), agent, agentVersion, liveInstances, lastSeenAt };
}

export async function listCapabilities(connection: Connection, only?: string): Promise<CapabilityOffering[]> {
  if (only !== undefined) name("the capability", only);
  return wholeList(
    (pageToken) => connection.unary(RegistryService.method.listCapabilities, { name: only, pageToken }),
    (page) => page.offerings.map(toOffering),
  );
}

export async function forgetCapability(
  connection: Connection,
  capability: string,
  version?: string,
): Promise<string[]> {
  name("the capability", capability);
  if (version !== undefined) name("the version", version);
  const { versions } = await connection.unary(RegistryService.method.forgetCapability, { name: capability, version });
  return versions;
}
