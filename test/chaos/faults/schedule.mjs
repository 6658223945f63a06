import { agents, callers, leaseMs, linkName, orchestrators, peers, routers, servers } from "../layout.mjs";
import { seeded } from "../random.mjs";

const processes = {
  router: routers,
  orchestrator: orchestrators,
  agent: agents,
  ...Object.fromEntries(["registry", "hub", ...servers].map((name) => [name, [name]])),
};

/** Each link alone, and all the links of a client or a router at once. */
const linkTargets = [
  ...Object.entries(peers).flatMap(([from, all]) => all.map((to) => linkName(from, to))),
  ...[...agents, ...callers, ...orchestrators, ...routers].map((from) => linkName(from, "*")),
];

/** `times` is how often a kind comes in one round: more for those that have more targets. */
export const faultKinds = [
  ...Object.entries(processes).flatMap(([role, targets]) =>
    ["kill", "freeze"].map((action) => ({ kind: `${action}-${role}`, action, targets, times: 1 })),
  ),
  { kind: "drain-router", action: "drain", targets: routers, times: 1 },
  { kind: "drain-orchestrator", action: "drain", targets: orchestrators, times: 1 },
  { kind: "drain-agent", action: "drain", targets: agents, times: 1 },
  { kind: "wipe-stream", action: "wipe", targets: ["nats"], times: 1 },
  { kind: "cut-link", action: "cut", targets: linkTargets, times: 4 },
  { kind: "stall-link", action: "stall", targets: linkTargets, times: 2 },
];

const round = faultKinds.flatMap((kind) => Array(kind.times).fill(kind));
const usualGapMs = 3_000;
const leastGapMs = 1_000;
const fittingGapMs = (seconds) =>
  Math.max(leastGapMs, Math.min(usualGapMs, Math.floor((seconds * 1000) / round.length)));

/**
 * Faults as `{ kind, action, target, atMs, forMs }`, in shuffled rounds that each hold every kind. By default a short
 * run has them closer together, to fit one round in. They overlap, and about a third outlast a lease.
 */
export function scheduleFaults(seed, seconds, gapMs = fittingGapMs(seconds)) {
  const random = seeded(seed, "faults");
  const count = Math.floor((seconds * 1000) / gapMs);
  const faults = [];
  while (faults.length < count) {
    for (const { kind, action, targets } of random.shuffled(round)) {
      const atMs = faults.length * gapMs + random.between(0, gapMs - 1);
      const forMs = random.chance(1 / 3) ? random.between(leaseMs, 2 * leaseMs) : random.between(50, leaseMs / 2);
      faults.push({ kind, action, target: random.pick(targets), atMs, forMs });
    }
  }
  return faults.slice(0, count);
}
