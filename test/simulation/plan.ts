import { readLimits } from "@agent-reach/service-kit";
import { drawFleet } from "./load/fleet.ts";
import { drawPolicies } from "./load/policies.ts";
import { drawRoutings } from "./load/routing.ts";
import type { World } from "./world/world.ts";

/** The longest that any fault lasts, which is two leases. */
export const maxFaultMs = 6000;
/** This long after a fault began, its process is back and every lease has been renewed or ended. */
export const recoveryMs = 2 * maxFaultMs;

/** Faults that strike a single call or message, each with the greatest chance that a seed gives it. */
export const hazards = {
  "store call delayed": 0.01,
  "store call failed": 0.05,
  "store reply lost": 0.1,
  "crash between commit and publish": 0.01,
  "freeze between commit and publish": 0.02,
  "stream cut at a frame": 0.04,
  "stream stalled at a frame": 0.04,
  "agent stops while suspended": 0.3,
  "message dropped": 0.5,
  "message doubled": 0.3,
  "message delayed": 0.3,
};

export const features = [
  "retries",
  "delays",
  "timeouts",
  "children",
  "cancels",
  "selectors",
  "resends",
  "watches",
  "delivery modes",
  "no await-start",
  "idempotency keys",
  "ordering keys",
  "dependencies",
  "onComplete",
  "priorities",
  "hand-backs",
  "concurrency limits",
  "rate limits",
  "shared limits",
  "queue limits",
  "breakers",
  "caches",
  "policy changes",
  "graphs",
  "crowds",
  "pauses",
  "drains",
  "reruns",
  "batches",
  "durable handlers",
  "sleeps",
  "questions",
  "parking",
  "budgets",
  "deadlocks",
  "workflows",
  "strategies",
  "expressions",
  "patience",
  "canaries",
  "sessions",
  "a poor agent",
  "routing changes",
] as const;

export type Feature = (typeof features)[number];
export type Plan = ReturnType<typeof drawPlan>;

/**
 * Each seed has only some of the features and faults: with all at once, each would hide the others' rare cases.
 * A `calm` plan has none.
 */
export function drawPlan(world: World, calm: boolean) {
  const { random } = world;
  const used = new Set<Feature>(calm ? [] : random.some(features, random.pick([0.3, 0.6, 0.9])));
  const faultShare = calm ? 0 : random.pick([0, 0.3, 0.3, 0.6, 0.6, 0.9]);
  // A run whose bus alone fails must still be prompt.
  const busOnly = faultShare === 0 && !calm && random.chance(0.5);
  const struck = busOnly
    ? Object.entries(hazards).filter(([kind]) => kind.startsWith("message"))
    : random.some(Object.entries(hazards), faultShare);
  const chances = new Map(struck.map(([kind, most]) => [kind, random.duration(most / 10, most)]));
  // The one turns checks off, and the other takes long.
  for (const rare of ["policy changes", "crowds"] as const) if (random.chance(0.75)) used.delete(rare);
  const uses = (feature: Feature): boolean => used.has(feature);
  const faultsEndAt = 12_000;
  return {
    namespace: "default",
    limits: readLimits(
      {},
      {
        heartbeatMs: 1000,
        leaseMs: 3000,
        leaseMarginMs: 1000,
        reconnectGraceMs: 1000,
        acceptTimeoutMs: 1000,
        requestTimeoutMs: 2000,
        shutdownMs: 1000,
        idleTimeoutMs: 4000,
        backoffMs: 100,
        maxBackoffMs: 1000,
        noAgentMs: 3000,
        declineMs: 1000,
        idempotencyRetentionMs: random.pick([1000, 600_000]),
        batchRetentionMs: 2000,
        alertQuietMs: 2000,
        untakenAlertMs: 2000,
        noAgentAlertMs: 2000,
        backlogAlertTasks: 20,
        alertHoldMs: 600,
        alertWindowMs: 2000,
        reconcileMs: 5000,
        cleanUpMs: 4000,
        budgetRetentionMs: 2000,
        eventRetentionMs: uses("budgets") ? 8000 : 600_000,
        parkAfterMs: uses("parking") ? random.pick([50, 300, 1000]) : 60_000,
        maxSuspended: uses("parking") ? random.pick([2, 1000]) : 1000,
      },
    ),
    replicas: random.integer(1, 4),
    fleet: drawFleet(random, uses),
    callers: random.integer(1, 3),
    /** Bursts of tasks from each caller. */
    bursts: random.integer(8, 25),
    faultShare,
    faultsEndAt,
    loadEndsAt: faultsEndAt + 1000,
    uses,
    policies: drawPolicies(random, uses),
    routings: drawRoutings(random, uses, faultsEndAt),
    strikes(kind: keyof typeof hazards): boolean {
      const strikes = world.now < faultsEndAt && random.chance(chances.get(kind) ?? 0);
      if (strikes) world.fault(kind);
      return strikes;
    },
  };
}
