import type { Breaker } from "@agent-reach/config/policies";
import type { Delivery } from "@agent-reach/protocol";
import { quote } from "@agent-reach/protocol";
import type { Claim, Write } from "@agent-reach/store";
import { keys } from "../../keys.ts";
import { type Change, timerRemoval } from "../../task/change.ts";
import type { Conclusion } from "../../task/event.ts";
import { holderOf, type TaskRecord } from "../../task/record.ts";
import { isInDoubt } from "../delivery/rule.ts";
import { mayFallBackTo } from "../fences/rule.ts";
import { storedPauses } from "../pause/rule.ts";
import type { Rule } from "../rule.ts";
import { breakerName, openBreakers } from "./state.ts";

/** Its subject is a breaker that has seen neither a failure nor a success for long, as when its instance is gone. */
export const forgetTimer = "breaker";
export const forgetMs = 60 * 60_000;

/** Failures in a row stop the work of an instance, or of a capability, but for a few trials, until one succeeds. */
export const breaker: Rule = {
  restrain({ capability, instance, policy }) {
    const settings = policy?.breaker;
    if (!settings) return [];
    const trials = { count: settings.trials, everyMs: settings.openMs };
    return [undefined, instance].map((of) => ({
      reason: "breaker",
      message: `the breaker of ${quote(capability)}${of ? ` on instance ${of}` : ""} is open, after ${settings.failures} failure(s) in a row`,
      nextStep: 'it closes when a trial succeeds; "reach tasks" shows the failures',
      meter: { kind: "bar", index: keys.breakers, member: breakerName(capability, of), slackMs: 0, trials },
    }));
  },

  gate: fallBack,

  settleAttempt(change, verdict) {
    const settings = change.policy?.breaker;
    if (!settings) return verdict;
    const { ending } = verdict;
    const claim = change.claim as Claim;
    const { instance } = holderOf(claim);
    const { capability } = change.record;
    const [own, shared] = [breakerName(capability, instance), breakerName(capability)];
    if (ending.outcome === "succeeded") {
      change.writes.push(...closing(own), ...closing(shared));
      const { breakers } = change.world.controls;
      if (breakers.has(own) || breakers.has(shared)) change.effects.push({ type: "controls" });
    } else if (ending.outcome === "timed_out" || (ending.outcome === "failed" && ending.error.retryable)) {
      if (lengthen(change, own, claim, settings)) open(change, own, settings);
      if (lengthen(change, shared, claim, settings) && mostAreFailing(change, shared, instance)) {
        open(change, shared, settings);
      }
      change.writes.push({ op: "add", index: keys.failing(shared), member: instance, score: 0 });
    }
    return verdict;
  },
};

export function closing(name: string): Write[] {
  return [
    { op: "delete", keys: [keys.streak(name), keys.failing(name)] },
    { op: "remove", index: keys.breakers, members: [name] },
    timerRemoval(forgetTimer, name),
  ];
}

/** Counts a failure, and gives whether the streak is long enough. It is an index, so that failures need not take turns. */
function lengthen(change: Change, name: string, { stamp }: Claim, { failures, openMs }: Breaker): boolean {
  change.setTimer(forgetTimer, change.world.now + openMs + forgetMs, name);
  if (change.reaches(keys.streak(name), failures - 1)) return true;
  change.writes.push({ op: "add", index: keys.streak(name), member: String(stamp), score: 0 });
  return false;
}

/** One instance that fails fast makes a long streak by itself, while the others are busy succeeding. */
function mostAreFailing(change: Change, name: string, instance: string): boolean {
  const live = change.world.roster.match({ capability: change.record.capability }).seats.length;
  const others = Math.floor(live / 2);
  if (others === 0) return true;
  return change.reaches(keys.failing(name), others + (change.contains(keys.failing(name), instance, true) ? 1 : 0));
}

function open({ writes, effects, world }: Change, name: string, { openMs }: Breaker): void {
  writes.push({ op: "add", index: keys.breakers, member: name, score: (world.now + openMs) * 1000 });
  effects.push({ type: "controls" });
}

/** Its policy's, if the task may have it. */
export function fallbackOf({ record, policy, world }: Change): Breaker["fallback"] {
  const fallback = record.noFallback ? undefined : policy?.breaker?.fallback;
  if (!fallback || "outputJson" in fallback) return fallback;
  return mayFallBackTo(record, fallback.capability, world.roster.policies) ? fallback : undefined;
}

/** When the breakers that leave the task no instance let a trial through. The commit holds only if they still do so. */
export function blockedUntil(change: Change): number | undefined {
  const open = openBreakers(change.record, change.world);
  if (!open?.names.every((name) => change.contains(keys.breakers, name, true))) return undefined;
  return storedPauses(change).holding(change.record.capability).length > 0 ? undefined : open.until;
}

/** Follows the fallbacks for as long as their breakers are open too. A configuration has no cycle of them. */
function fallBack(change: Change): Conclusion | undefined {
  const { record, world } = change;
  const fallback = world.controls.breakers.size > 0 ? fallbackOf(change) : undefined;
  if (!fallback || isInDoubt(record) || blockedUntil(change) === undefined) return undefined;
  record.fallbackFrom ??= record.capability;
  if ("outputJson" in fallback) return { state: "succeeded", output: fallback.outputJson };
  change.unlistFrom(keys.unfinished(record.capability));
  record.capability = fallback.capability;
  record.formerSelector ??= record.selector;
  record.selector = undefined;
  record.delivery = stricter(record.delivery, change.policy?.enforced.delivery);
  change.listIn(keys.unfinished(record.capability));
  return fallBack(change);
}

/** A fallback's policy may forbid starts that the caller allowed, but cannot allow those that it forbade. */
function stricter(own: TaskRecord["delivery"], enforced: Delivery | undefined): TaskRecord["delivery"] {
  return own === "at_most_once" || enforced === undefined || enforced === "at_least_once" ? own : enforced;
}
