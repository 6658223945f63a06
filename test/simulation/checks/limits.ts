import { Priority } from "@agent-reach/protocol/task";
import { clockSlackMs } from "../mesh/store-server.ts";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import { isFinal, type SeenClaim, type SeenTask, tokensOf } from "./witness.ts";

export function concurrencyLimits({ world, witness, plan }: Scene): void {
  const must = rule(world, "concurrency limits");
  witness.on("claimed", ({ task, capability }: SeenClaim) => {
    const limit = plan.policies.of[capability]?.concurrency;
    if (!limit) return;
    const current = [...witness.tasks.values()].filter(({ claim }) => claim?.capability === capability).length;
    must(current <= limit, `${task.id} makes ${current} attempts of ${capability}, whose limit is ${limit}`);
  });
}

export function queueLimits({ world, witness, plan }: Scene): void {
  const must = rule(world, "queue limits");
  const queueOf = ({ request }: SeenTask) => `${request?.spec.capability} ${request?.spec.priority || Priority.NORMAL}`;
  witness.on("stored", (task: SeenTask) => {
    const limit = plan.policies.of[task.request?.spec.capability]?.queueLimit;
    if (!limit) return;
    const unfinished = [...witness.tasks.values()].filter(
      (one) => queueOf(one) === queueOf(task) && !isFinal(one.record),
    );
    must(unfinished.length <= limit, `${task.id} makes ${unfinished.length} unfinished tasks; the limit is ${limit}`);
  });
}

export function rateLimits({ world, witness, plan: { policies } }: Scene): void {
  const must = rule(world, "rate limits");
  const quota = (name: string, requests) => ({ name, requests, starts: [] as number[], heldUntil: 0 });
  const shared = quota("the shared Limit", policies.shared.requests);
  const quotasOf = new Map(
    Object.entries(policies.of).map(([capability, { rate, shares }]) => [
      capability,
      [rate && quota(capability, rate), shares && shared].filter(Boolean),
    ]),
  );
  // A start counts at the time of its claim: a frozen agent can bunch its handlers up, whatever the mesh does.
  witness.on("started", ({ task, capability, takenAt }: SeenClaim) => {
    for (const { name, requests, starts } of quotasOf.get(capability) ?? []) {
      starts.push(Math.floor(takenAt));
      starts.sort((a, b) => a - b);
      const crowded = starts.some((at, index) => starts[index + requests.amount] - at < requests.periodMs);
      must(!crowded, `${task.id} makes over ${requests.amount} starts in ${requests.periodMs} ms for ${name}`);
    }
  });
  witness.on("unclaimed", ({ capability, outcome, result, resultAt }: SeenClaim) => {
    if (outcome !== "deferred") return;
    for (const held of quotasOf.get(capability) ?? []) {
      held.heldUntil = Math.max(held.heldUntil, resultAt + Number(result.value.afterMs) - clockSlackMs);
    }
  });
  witness.on("claimed", ({ task, capability }: SeenClaim) => {
    for (const { name, heldUntil } of quotasOf.get(capability) ?? []) {
      must(world.now >= heldUntil, `${task.id} is taken while a deferral holds ${name} until ${heldUntil.toFixed()}`);
    }
  });
}

/** The Limit is a bucket that usage fills and that leaks at its rate. Nothing starts while it overflows. */
export function tokenLimits({ world, witness, plan: { policies } }: Scene): void {
  const must = rule(world, "token limits");
  const { amount, periodMs } = policies.shared.tokens;
  let emptyAt = 0;
  witness.on("changed", ({ record }: SeenTask, earlier) => {
    if (!policies.of[earlier?.capability]?.shares) return;
    emptyAt = Math.max(emptyAt, Math.floor(world.now)) + ((tokensOf(record) - tokensOf(earlier)) / amount) * periodMs;
  });
  witness.on("claimed", ({ task, capability }: SeenClaim) => {
    if (!policies.of[capability]?.shares) return;
    must(emptyAt - world.now <= periodMs + 1, `${task.id} is taken while the shared Limit is in debt`);
  });
  witness.on("unclaimed", ({ task, fence, outcome, tokens }: SeenClaim) => {
    const recorded = task.record.attempts.at(-1)?.usage?.inputTokens;
    if (outcome === "succeeded") must(recorded === tokens, `${task.id} used ${tokens} under ${fence}, not ${recorded}`);
  });
}
