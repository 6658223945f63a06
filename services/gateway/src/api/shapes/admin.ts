import { auditKinds, auditOutcomes } from "@agent-reach/protocol";
import type { Schema } from "../operation.ts";
import { choice, integer, listOf, object, string, time } from "../shapes.ts";

const redacted = { description: "Any JSON, with `[redacted]` for each marked value." };

export const adminShapes: Readonly<Record<string, Schema>> = {
  AuditLine: object(
    {
      at: time,
      kind: choice(...auditKinds),
      outcome: choice(...auditOutcomes),
      id: string,
      count: { ...integer, description: "Above 1 in a flood, from `at` to `lastAt`." },
    },
    {
      identity: string,
      tokenId: string,
      act: string,
      capability: string,
      reason: string,
      message: string,
      arguments: redacted,
      result: redacted,
      attempts: integer,
      latencyMs: integer,
      traceId: string,
      parentId: string,
      requester: string,
      agent: string,
      address: string,
      lastAt: time,
    },
  ),
  ConfigDocument: object({ kind: string, name: string, yaml: string, file: string }),
  ConfigVersion: object(
    {
      version: integer,
      createdAt: time,
      author: string,
      changes: listOf(object({ kind: string, name: string, action: choice("added", "changed", "removed") })),
    },
    { restoredVersion: { ...integer, description: "For a rollback, the version whose documents it took." } },
  ),
};
