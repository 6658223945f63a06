import { EvidenceService, type ProbeResult } from "@agent-reach/protocol/profile";
import type { Scope } from "../scope.ts";
import type { Series } from "./series.ts";

type Subject = Pick<Series, "probe" | "capability" | "agent" | "agentVersion">;

export async function setResult(
  { registry, callOptions }: Scope,
  { probe, capability, agent, agentVersion }: Subject,
  result: Partial<Pick<ProbeResult, "passed" | "message" | "taskId" | "atMs" | "expiresAtMs">>,
): Promise<void> {
  const request = { performer: { capability, agent, agentVersion }, result: { probe, ...result } };
  await registry.unary(EvidenceService.method.setProbeResult, request, callOptions);
}

/** Puts one that has expired in the place of that round's, or an earlier one's. That of a later round stands. */
export function withdrawResult(scope: Scope, subject: Subject, dueAt: number): Promise<void> {
  return setResult(scope, subject, { atMs: BigInt(dueAt + 1), expiresAtMs: 0n });
}
