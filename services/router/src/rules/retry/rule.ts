import { backoffMs, maxAttemptsLimit } from "@agent-reach/protocol";
import type { Change } from "../../task/change.ts";
import { failure } from "../../task/failures.ts";
import { type AttemptOutcome, handBacks } from "../../task/record.ts";
import { attemptsEnded } from "../parking/folding.ts";
import type { Rule } from "../rule.ts";
import { forgivenLosses } from "../steps/advance.ts";

/** A hand-back or a forgiven loss spends no attempt, but each one is recorded, and a record must stay small. */
const maxHandBacks = maxAttemptsLimit;
/** Nobody waits on a webhook's delivery, and its receiver may be down for hours. */
const maxDeliveryBackoffMs = 60 * 60_000;

const isHandBack = ({ outcome }: { outcome: AttemptOutcome }): boolean => handBacks.some((one) => one === outcome);

export const retry: Rule = {
  settleAttempt(change, verdict) {
    const { record, world } = change;
    const { ending } = verdict;
    if (!verdict.again || ending.outcome === "parked") return verdict;
    const handedBack = record.attempts.filter(isHandBack).length;
    if (isHandBack(ending)) {
      if (handedBack - record.attempts.filter(({ outcome }) => outcome === "parked").length >= maxHandBacks) {
        const last = "error" in ending ? ending.error : undefined;
        const message = `instances handed the task back more than ${maxHandBacks} times${last ? `: ${last.message}` : ""}`;
        return { ending, again: false, error: last ? { ...last, message } : failure("AGENT_LOST", message, true) };
      }
      if (ending.outcome === "deferred") {
        // A 429 that names no time must not be answered at full speed.
        const deferrals = record.attempts.filter(({ outcome }) => outcome === "deferred").length + 1;
        record.retryAt = world.now + (ending.afterMs || backoffAfter(deferrals, change));
      }
      return verdict;
    }
    if (!("error" in ending && ending.error.retryable)) return { ending, again: false };
    const spent = record.attempts.length - handedBack - Math.min(forgivenLosses(change), maxHandBacks) + 1;
    if (spent >= record.maxAttempts) return { ending, again: false };
    record.retryAt = world.now + backoffAfter(spent, change);
    return verdict;
  },

  gate({ record: { retryAt, attempts }, world }) {
    if (retryAt === undefined || world.now >= retryAt) return undefined;
    const message =
      attempts.at(-1)?.outcome === "deferred"
        ? `attempt ${attemptsEnded({ attempts })} asked for it to be tried again later`
        : `it backs off after attempt ${attemptsEnded({ attempts })}`;
    return { reason: "backoff", message, until: retryAt };
  },
};

function backoffAfter(failures: number, { record, world }: Change): number {
  const firstMs = record.backoffMs ?? world.limits.backoffMs;
  const maxMs = record.reports ? maxDeliveryBackoffMs : world.limits.maxBackoffMs;
  return backoffMs(failures, firstMs, Math.max(firstMs, maxMs), world.random());
}
