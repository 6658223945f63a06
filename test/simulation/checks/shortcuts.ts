// The two features under which a task may end without a run of its own.

import { clockSlackMs } from "../mesh/store-server.ts";
import type { Scene } from "../scene.ts";
import { sessionOf } from "./leeway.ts";
import { rule } from "./rule.ts";
import type { SeenClaim, SeenTask } from "./witness.ts";

/** Follows each instance's breaker, which opens no later than its capability's would need to. */
export function breakers({ world, witness, plan }: Scene): void {
  const must = rule(world, "breakers");
  const streaks = new Map<string, { failures: number; openUntil: number; trials: number[] }>();
  const failuresOf = new Map<string, number>();
  witness.on("unclaimed", ({ task, capability, instance, outcome, resultAt, takenAt }: SeenClaim) => {
    const settings = plan.policies.of[capability]?.breaker;
    if (!settings || !outcome) return;
    const name = `${capability} ${instance}`;
    const { error } = task.record.attempts.at(-1);
    if (outcome === "succeeded") streaks.delete(name);
    if (!["failed", "timed_out"].includes(outcome) || !error.retryable || /total/.test(error.message)) return;
    failuresOf.set(capability, (failuresOf.get(capability) ?? 0) + 1);
    const failures = (streaks.get(name)?.failures ?? 0) + 1;
    const failedAt = outcome === "failed" ? resultAt : takenAt;
    const openUntil = failures >= settings.failures ? failedAt + settings.openMs - clockSlackMs : 0;
    streaks.set(name, { failures, openUntil, trials: [] });
  });
  witness.on("claimed", ({ task, capability, instance }: SeenClaim) => {
    const streak = streaks.get(`${capability} ${instance}`);
    if (!streak?.openUntil) return;
    const { openMs, trials } = plan.policies.of[capability].breaker;
    must(world.now >= streak.openUntil, `${task.id} goes to ${instance}, whose breaker is open`);
    streak.trials = [...streak.trials.filter((at) => world.now - at < openMs - 1), world.now];
    must(streak.trials.length <= trials, `${task.id} is one trial too many on ${instance}`);
  });
  witness.on("changed", ({ id, record: { fallbackFrom } }: SeenTask, earlier) => {
    if (!fallbackFrom || earlier?.fallbackFrom) return;
    const { fallback, failures } = plan.policies.of[fallbackFrom]?.breaker ?? {};
    must(fallback && failuresOf.get(fallbackFrom) >= failures, `${id} falls back, and no breaker can be open`);
  });
}

export function caches({ world, witness, plan }: Scene): void {
  const must = rule(world, "identical calls share one run");
  const callOf = (task: SeenTask) =>
    JSON.stringify([
      task.request?.spec.capability,
      task.request?.spec.selector,
      sessionOf(task),
      task.input,
      task.record.fences?.map(({ patterns }) => patterns),
    ]);
  /** Calls that an expression tells apart, or has done under an earlier policy, need not share. */
  const facts = new Map<SeenTask, Set<string>>();
  witness.on("changed", (task) => facts.set(task, (facts.get(task) ?? new Set()).add(task.record.preference?.facts)));
  const areAlike = (a: SeenTask, b: SeenTask) => new Set([...(facts.get(a) ?? []), ...(facts.get(b) ?? [])]).size <= 1;
  witness.on("claimed", ({ task, capability }: SeenClaim) => {
    if (!plan.policies.of[capability]?.cacheMs) return;
    // A call does not wait for an identical one further up its own trace, which might be waiting for it.
    const calls = [...witness.tasks.values()].filter((one) => callOf(one) === callOf(task));
    const shares = ({ record: { traceId, hops = 0, retryOf } }: SeenTask) =>
      !retryOf && !calls.some(({ record }) => record.traceId === traceId && (record.hops ?? 0) < hops);
    const twin = shares(task)
      ? calls.find((one) => one !== task && one.claim && shares(one) && areAlike(one, task))
      : undefined;
    must(!twin, `${task.id} runs beside ${twin?.id}, an identical call`);
  });
  witness.on("ended", (task: SeenTask) => {
    const { id, record, output, request, storedAt } = task;
    if (!record.cachedFrom) return;
    const leader = witness.tasks.get(record.cachedFrom);
    must(callOf(leader) === callOf(task), `${id} has the result of ${leader.id}, another call`);
    must(leader.record.state === record.state && leader.output === output, `${id} ends unlike ${leader.id}`);
    const ageMs = request.firstSentAt - leader.endedAt - clockSlackMs;
    if (record.state === "succeeded") {
      must(ageMs <= plan.policies.of[request.spec.capability].cacheMs, `${id} has a result that is ${ageMs} ms old`);
    } else must(storedAt <= leader.endedAt, `${id} has the failure of ${leader.id}, which had ended`);
  });
}
