import type { Schema } from "../operation.ts";
import {
  boolean,
  fraction,
  instanceStatus,
  integer,
  jsonSchema,
  listOf,
  number,
  object,
  string,
  strings,
  time,
} from "../shapes.ts";

const described = { version: string, description: string, examples: listOf({}), idempotent: boolean };
const capability = { name: string, ...described };
const capabilityExtras = { inputSchema: jsonSchema, outputSchema: jsonSchema, confidence: fraction };
const weight = { ...number, description: "Evidence fades, so this need not be whole." };
const evidence = { attempts: weight, ratings: weight };
const figures = { successRate: number, latencyMs: number, cost: number, feedback: number };

export const directoryShapes: Readonly<Record<string, Schema>> = {
  Agent: object(
    {
      id: { ...string, description: "Of this instance." },
      name: string,
      version: string,
      description: string,
      tags: strings,
      status: instanceStatus,
      concurrency: integer,
      active: integer,
      capabilities: listOf(object(capability, capabilityExtras)),
    },
    {
      metadata: { type: "object" },
      confidence: fraction,
      vitals: object({ cpu: number, memory: number }),
      host: string,
      pid: integer,
      routerId: string,
      attachedAt: time,
      lastSeenAt: time,
    },
  ),
  Capability: object(
    { ...capability, agent: string, agentVersion: string, liveInstances: integer, lastSeenAt: time },
    capabilityExtras,
  ),
  Match: object({ capability: string, score: number, ...described }, capabilityExtras),
  Profile: object(
    {
      capability: string,
      agent: string,
      agentVersion: string,
      ...evidence,
      verified: boolean,
      probes: listOf(
        object({ probe: string, passed: boolean, message: string, taskId: string, at: time, expiresAt: time }),
      ),
      pairings: listOf(object({ after: string, ...evidence }, figures)),
      updatedAt: time,
    },
    figures,
  ),
  Identity: object(
    { namespace: string, identity: string },
    { tokenId: string, rights: { type: "object", additionalProperties: strings } },
  ),
};
