// Whether a task needs a person's approval just now, and why.
import { holds } from "@agent-reach/config/expressions";
import type { ApprovalPolicy } from "@agent-reach/config/policies";
import { messageOf, quote } from "@agent-reach/protocol";
import { keys } from "../../keys.ts";
import type { Change } from "../../task/change.ts";
import { wasParked } from "../../task/record.ts";
import { breakerName, trippedBreakers } from "../breaker/state.ts";
import { inputOf } from "./input.ts";

export interface Need {
  policy: ApprovalPolicy;
  /** For the approver. */
  why: string;
}

export function needOf(change: Change): Need | undefined {
  const { record } = change;
  const policy = change.policy?.approval;
  if (!policy || record.approval?.policyOf === record.capability) return undefined;
  // One that was parked has started already, unless it now comes to another capability.
  if (wasParked(record) && !record.fallbackFrom) return undefined;
  const why = policy.if === undefined ? "Its policy holds every task" : judge(change, policy.if);
  return why === undefined ? undefined : { policy, why };
}

/** For an amendment: whether the task is in its queue, and the gates would now hold it for approval. */
export function isQueuedUnapproved(change: Change): boolean {
  return change.record.state === "queued" && !change.claim && needOf(change) !== undefined;
}

/** A condition that fails holds the task: otherwise an input of the wrong shape would be a way round it. */
function judge(change: Change, condition: string): string | undefined {
  const { caller, labels = {}, capability } = change.record;
  // Each may cost a read or a guard, so it is found only if the condition asks for it.
  const known: { input?: unknown; breakerOpen?: boolean } = {};
  const scope = {
    caller,
    labels,
    get input(): unknown {
      known.input ??= inputOf(change);
      return known.input;
    },
    get breakerOpen(): boolean {
      known.breakerOpen ??= isBreakerOpen(change);
      return known.breakerOpen;
    },
  };
  try {
    if (!holds(condition, scope)) return undefined;
  } catch (error) {
    return `Its policy's condition cannot be evaluated, so it is held: ${messageOf(error)}`;
  }
  const breaker = known.breakerOpen ? `The breaker of ${quote(capability)} is open. ` : "";
  return `${breaker}Its policy holds it if ${condition.trim()}`;
}

/** Also while a trial is due, so that the trial is a task that somebody approved. */
function isBreakerOpen(change: Change): boolean {
  const { record, world, policy } = change;
  const shared = breakerName(record.capability);
  // The store has the last word, or a stale view could queue a task after the sweep had passed.
  if (policy?.breaker && change.contains(keys.breakers, shared, world.controls.breakers.has(shared))) return true;
  const tripped = trippedBreakers(record, world);
  return tripped.some((names) => names.every((name) => change.contains(keys.breakers, name, true)));
}
