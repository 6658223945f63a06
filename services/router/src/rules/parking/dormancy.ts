import { isBuiltIn } from "@agent-reach/protocol";
import type { TaskRecord } from "../../task/record.ts";

/** Whether its wait may last for weeks. Its watchers are told when that ends, so they need hardly look meanwhile. */
export function isDormant({ state, parkedOn, question, capability }: TaskRecord): boolean {
  return state === "waiting" && (parkedOn !== undefined || question !== undefined || isBuiltIn(capability));
}

/**
 * The time before which a call that has been parked is not failed for want of an agent. It has work to lose, and it
 * woke at a time that nobody chose, perhaps in a deploy. So it waits for as long again as it had lasted by then.
 */
export function patientUntil({ attempts, createdAt, queuedAt = createdAt }: TaskRecord, noAgentMs: number): number {
  if (!attempts.some(({ outcome }) => outcome === "parked")) return 0;
  return queuedAt + Math.max(noAgentMs, queuedAt - createdAt);
}
