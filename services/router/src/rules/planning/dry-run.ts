import { doCapability, isPacked, type PlanRequest } from "@agent-reach/protocol";
import type { Change } from "../../task/change.ts";

/** Whether the task asks only for a plan. The input of no other capability's task is read. */
export function isDryRun(change: Change): boolean {
  if (change.record.capability !== doCapability) return false;
  const input = change.readInput();
  return input !== undefined && !isPacked(input) && (JSON.parse(input) as PlanRequest | null)?.dryRun === true;
}
