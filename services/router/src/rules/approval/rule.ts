import { maxAudience, quote, shortened } from "@agent-reach/protocol";
import type { Change } from "../../task/change.ts";
import type { TaskRecord } from "../../task/record.ts";
import { leaveCache } from "../cache/rule.ts";
import { maxExcerptBytes } from "../questions/news.ts";
import { awaitAnswer } from "../questions/rule.ts";
import type { Rule } from "../rule.ts";
import { needOf } from "./need.ts";

/** Puts a task to a person if its policy says so. The gate of questions, which must come next, holds it. */
export const approval: Rule = {
  // Whatever its own policy says, since one of its children may be held.
  admit({ record }, { retryOf }) {
    if (!retryOf || record.parentId) return;
    const requesters = new Set([...(record.formerRequesters ?? []), ...requestersOf(retryOf)]);
    record.formerRequesters = [...requesters].slice(-maxAudience);
  },

  gate: askIfNeeded,

  // The policy may have come, or the breaker opened, since the task was queued.
  gateClaim: (change) => !needOf(change),
};

/** After the breaker, which may have sent the task on to a capability whose own policy holds it. */
export const approvalOfFallback: Rule = {
  gate(change) {
    if (!change.record.fallbackFrom) return undefined;
    askIfNeeded(change);
    return awaitAnswer(change);
  },
};

function askIfNeeded(change: Change): undefined {
  const { record } = change;
  const need = !record.question && needOf(change);
  if (!need) return;
  const { capability, fallbackFrom } = record;
  const { approvers, timeoutMs, default: byDefault } = need.policy;
  const role = fallbackFrom ? ` as the fallback of ${quote(fallbackFrom)}` : "";
  record.question = {
    kind: "approval",
    text: shortened(`Let ${quote(capability)} run${role}? ${need.why}`, maxExcerptBytes),
    approvers,
    barred: requestersOf(record),
    timeoutMs,
    default: byDefault,
    policyOf: capability,
  };
  // Identical calls that come later must not wait for this one's approver.
  if (record.cache?.leads) leaveCache(change);
}

/** Everybody whose own request the task is. Its first requester comes last, and so is never the one left out. */
export function requestersOf(task: Pick<TaskRecord, "caller" | "requester" | "formerRequesters">): string[] {
  const { caller, requester = caller, formerRequesters = [] } = task;
  return [...new Set([caller, requester, ...formerRequesters])];
}
