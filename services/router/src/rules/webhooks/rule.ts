import { builtIn, checkedWebhookUrl, isBuiltIn, ReachError, toFailure, webhookCapability } from "@agent-reach/protocol";
import type { Inquiry } from "../../callers/inquiries.ts";
import { keys } from "../../keys.ts";
import type { TaskRecord } from "../../task/record.ts";
import type { Rule } from "../rule.ts";

/** Names both the hold and the timer of a final task whose webhook's delivery is yet to be submitted. */
export const unreported = "webhook";

/** Not in the rule, whose world has no settings but limits. */
export const checkWebhook: Inquiry = (_submission, draft, { webhook }, { scope }) => {
  if (!webhook) return undefined;
  // A step's outcome is whatever its sender says.
  if (isBuiltIn(draft.capability) && draft.capability !== builtIn.ask) {
    throw new ReachError("INVALID_ARGUMENT", `"${draft.capability}" takes no webhook; give it to the task itself`);
  }
  draft.webhook = checkedWebhookUrl(webhook, scope.webhookHosts ?? []).href;
  return undefined;
};

export function notCallable(): ReachError {
  const advice = 'give a task the option "webhook", or replay a delivery with "reach retry"';
  return new ReachError("PERMISSION_DENIED", `only the mesh starts "${webhookCapability}"; ${advice}`);
}

const isForged = ({ capability, reports }: TaskRecord): boolean => capability === webhookCapability && !reports;

/**
 * The bridge signs whatever a delivery's input holds, so a delivery runs only if the router wrote that input: it is the
 * chore's, or a rerun of one. A submit is refused before this. The gates catch what comes to the capability as a fallback.
 */
export const webhooks: Rule = {
  annotate({ record }, { reports, retryOf, parent }) {
    // A child that takes over from an earlier task brings an input of its own.
    record.reports = reports ?? (parent ? undefined : retryOf?.reports);
  },

  gate: ({ record }) => (isForged(record) ? { state: "failed", error: toFailure(notCallable()) } : undefined),
  gateClaim: ({ record }) => !isForged(record),

  settleTask(change) {
    if (!change.record.webhook) return;
    change.hold(unreported);
    change.listIn(keys.unreported);
    change.setTimer(unreported, change.world.now);
  },
};
