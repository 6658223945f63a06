import { backoffMs, maxAttemptsLimit } from "@agent-reach/protocol";
import { failure } from "../../task/failures.ts";
import type { Rule } from "../rule.ts";

/** A release spends no attempt, but each one is recorded, and a record must stay small. */
const maxReleases = maxAttemptsLimit;

export const retry: Rule = {
  settleAttempt({ record, world }, verdict) {
    const { ending } = verdict;
    if (ending.outcome === "succeeded") return verdict;
    const releases = record.attempts.filter(({ outcome }) => outcome === "released").length;
    if (ending.outcome === "released") {
      if (releases < maxReleases) return verdict;
      const message = `instances handed the task back unfinished more than ${maxReleases} times`;
      return { ending: { outcome: "lost", error: failure("AGENT_LOST", message, true) }, again: false };
    }
    const spent = record.attempts.length - releases + 1;
    if (!ending.error.retryable || spent >= record.maxAttempts) return verdict;
    const firstMs = record.backoffMs ?? world.limits.backoffMs;
    record.retryAt =
      world.now + backoffMs(spent, firstMs, Math.max(firstMs, world.limits.maxBackoffMs), world.random());
    return { ending, again: true };
  },

  gate({ record: { retryAt, attempts }, world }) {
    if (retryAt === undefined || world.now >= retryAt) return undefined;
    return { reason: "backoff", message: `it backs off after attempt ${attempts.length}`, until: retryAt };
  },
};
