import { encodeConfig, merge, readFiles } from "@agent-reach/config";
import type { Database } from "../mesh/tables.ts";
import type { Feature } from "../plan.ts";
import type { Scene } from "../scene.ts";
import type { Random } from "../world/random.ts";
import { fieldsOf, type Routings } from "./routing.ts";
import { workflow } from "./workflow.ts";

/**
 * "safe" is declared idempotent, and "after" is every `onComplete`. The two "leaf" ones never have children, and
 * "outer" is a child only in a tree that is meant to deadlock.
 */
export const capabilities = ["plain", "safe", "outer", "leaf1", "leaf2", "after"];

export interface Rate {
  amount: number;
  periodMs: number;
}

/** As the checks read it; they do not trust the product's reading of the file. */
export interface Policy {
  concurrency?: number;
  rate?: Rate;
  /** Whether it draws on the one shared Limit. */
  shares?: boolean;
  queueLimit?: number;
  delivery?: "exactly_once";
  breaker?: { failures: number; openMs: number; trials: number; fallback?: object };
  cacheMs?: number;
}

export interface Policies {
  of: Record<string, Policy | undefined>;
  shared: { requests: Rate; tokens: Rate };
}

export function drawPolicies(random: Random, uses: (feature: Feature) => boolean): Policies {
  const rate = (min: number, max: number) => ({ amount: random.integer(min, max), periodMs: random.pick([300, 1000]) });
  const maybe = <T>(feature: Feature, value: T) => (uses(feature) && random.chance(0.6) ? value : undefined);
  const limits = (): Policy => ({
    concurrency: maybe("concurrency limits", random.integer(1, 3)),
    rate: maybe("rate limits", rate(3, 6)),
    shares: maybe("shared limits", true),
    queueLimit: maybe("queue limits", random.integer(3, 10)),
    delivery: random.chance(0.3) ? maybe("delivery modes", "exactly_once") : undefined,
  });
  const leaf = (): Policy => ({
    ...limits(),
    breaker: maybe("breakers", {
      failures: random.integer(1, 3),
      openMs: random.pick([200, 1000]),
      trials: random.integer(1, 2),
      fallback: random.pick([undefined, { capability: "plain" }, { output: "fallback" }]),
    }),
    cacheMs: maybe("caches", random.pick([500, 3000])),
  });
  return {
    of: { outer: limits(), leaf1: leaf(), leaf2: leaf() },
    shared: { requests: rate(5, 12), tokens: rate(200, 600) },
  };
}

/** Stores them, and the workflow, as `reach apply` would. */
export function apply({ of, shared }: Policies, routings: Routings, database: Database): void {
  const rate = (given?: Rate) => given && `${given.amount}/${given.periodMs}ms`;
  const policies = Object.keys({ ...of, ...routings.of }).map((capability) => {
    const policy = of[capability] ?? {};
    const { concurrency, queueLimit, delivery, shares, breaker: { openMs, ...breaker } = {}, cacheMs } = policy;
    return {
      kind: "Policy",
      capability,
      concurrency,
      queueLimit,
      rateLimit: rate(policy.rate),
      limits: shares && ["shared"],
      enforce: delivery && { delivery },
      breaker: openMs && { ...breaker, openFor: `${openMs}ms` },
      cache: cacheMs && `${cacheMs}ms`,
      ...fieldsOf(routings.of[capability]),
    };
  });
  const limit = { kind: "Limit", name: "shared", requests: rate(shared.requests), tokens: rate(shared.tokens) };
  const draft = readFiles([{ name: "policies.json", text: JSON.stringify([...policies, limit, workflow]) }]);
  const { documents, problems } = merge([], draft, false);
  if (problems.length > 0) throw new Error(JSON.stringify(problems));
  const version = (database.config?.version ?? 0) + 1;
  database.config = { id: `v${version}`, json: encodeConfig(documents), version };
}

/** Applies the plan's routings, and in some seeds replaces the rest a few times, but for the delivery that is enforced. */
export function keepChanging({ world, plan, cluster }: Scene): void {
  const { random } = world;
  const current = { policies: plan.policies, routings: plan.routings[0] };
  const change = (at: number, next: Partial<typeof current>) =>
    world.director.after(at, () => {
      const { policies, routings } = Object.assign(current, next);
      apply(policies, routings, cluster.database);
      world.note(`applies ${cluster.database.config.json}`);
    });
  for (const routings of plan.routings.slice(1)) change(routings.at, { routings });
  for (let left = plan.uses("policy changes") ? 3 : 0; left > 0; left--) {
    const next = drawPolicies(random, () => random.chance(0.6));
    for (const [capability, policy] of Object.entries(next.of)) policy.delivery = plan.policies.of[capability].delivery;
    change(random.integer(0, plan.loadEndsAt), { policies: next });
  }
}
