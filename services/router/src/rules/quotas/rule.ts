import type { Policy, Rate } from "@agent-reach/config/policies";
import { maxDurationMs, quote } from "@agent-reach/protocol";
import type { Meter } from "@agent-reach/store";
import { keys } from "../../keys.ts";
import type { Restraint, Rule } from "../rule.ts";

/** A capability's own rate limit, or a Limit that it shares. */
interface Quota {
  id: string;
  /** For people. */
  title: string;
  requests?: Rate | undefined;
  tokens?: Rate | undefined;
  cost?: Rate | undefined;
}

/** Nothing lifts a hold, so one wrong `afterMs` must not stop a quota for long. A right one is simply given again. */
const maxHoldMs = 5 * 60_000;
const measures = ["tokens", "cost"] as const;
const nextStep = 'wait, or raise the limit with "reach apply"';

/**
 * Rate and concurrency limits, which the take enforces across all replicas. Starts are counted in a sliding window.
 * Tokens and cost are known only afterwards, so they fill a bucket that holds one period's worth and can overflow.
 */
export const quotas: Rule = {
  restrain({ capability, policy }) {
    if (!policy) return [];
    const restraints = quotasOf(capability, policy).flatMap(restraintsOf);
    if (policy.concurrency !== undefined) {
      restraints.push({
        reason: "concurrency_limit",
        message: `${quote(capability)} has reached its policy's concurrency of ${policy.concurrency}`,
        nextStep,
        meter: { kind: "places", index: keys.places(capability), atMost: policy.concurrency },
      });
    }
    return restraints;
  },

  settleUsage({ record, policy, writes }, used) {
    for (const quota of policy ? quotasOf(record.capability, policy) : []) {
      for (const measure of measures) {
        const rate = quota[measure];
        if (!rate || used[measure] <= 0) continue;
        const micros = Math.ceil(1000 * Math.min(maxDurationMs, (used[measure] / rate.amount) * rate.periodMs));
        writes.push({ op: "extend", index: keys.bars, member: `${bucketOf(measure, rate)}:${quota.id}`, micros });
      }
    }
  },

  // A 429 says that the quota is spent for everybody who shares it.
  settleAttempt(change, verdict) {
    const { ending } = verdict;
    const policy = ending.outcome === "deferred" && change.policy;
    if (!policy) return verdict;
    const { now } = change.world;
    const score = Math.min(Math.max(now + ending.afterMs, change.record.retryAt ?? 0), now + maxHoldMs) * 1000;
    for (const { id } of quotasOf(change.record.capability, policy)) {
      change.writes.push({ op: "raise", index: keys.bars, member: `held:${id}`, score });
    }
    return verdict;
  },
};

function quotasOf(capability: string, { rateLimit, limits }: Policy): Quota[] {
  const shared = limits.map((limit) => ({
    ...limit,
    id: `limit:${limit.name}`,
    title: `the Limit ${quote(limit.name)}`,
  }));
  if (!rateLimit) return shared;
  return [
    { id: `capability:${capability}`, title: `the rateLimit of ${quote(capability)}`, requests: rateLimit },
    ...shared,
  ];
}

function restraintsOf(quota: Quota): Restraint[] {
  const { id, title, requests } = quota;
  const restraint = (message: string, meter: Meter): Restraint => ({ reason: "rate_limit", message, nextStep, meter });
  const bar = (kind: string, slackMs: number): Meter => ({
    kind: "bar",
    index: keys.bars,
    member: `${kind}:${id}`,
    slackMs,
  });
  const spent = ({ amount, periodMs }: Rate, unit: string): string =>
    `${title} allows ${amount} ${unit} in ${periodMs / 1000} s, and that is spent`;
  const restraints = [
    {
      ...restraint(`${title} is on hold, since a handler was told to retry later`, bar("held", 0)),
      nextStep: `wait; a hold lasts at most ${maxHoldMs / 60_000} minutes`,
    },
  ];
  if (requests) {
    const window: Meter = {
      kind: "window",
      index: keys.window(id),
      atMost: requests.amount,
      windowMs: requests.periodMs,
    };
    restraints.push(restraint(spent(requests, "start(s)"), window));
  }
  for (const measure of measures) {
    const rate = quota[measure];
    if (!rate) continue;
    const meter = bar(bucketOf(measure, rate), rate.periodMs);
    restraints.push(restraint(spent(rate, measure === "cost" ? "of cost" : measure), meter));
  }
  return restraints;
}

/** A bucket's level is kept as the time that it takes to drain, which is true at one rate only. */
function bucketOf(measure: string, { amount, periodMs }: Rate): string {
  return `${measure}@${amount}/${periodMs}`;
}
