import { agents, callers, linkName, orchestrators, routers, servers } from "../layout.mjs";
import { seeded } from "../random.mjs";

/** `times` is how often a kind comes in one round: more for those that have more targets. */
export function faultKindsOf({ replicated, registries, hubs, proxied }) {
  const processes = {
    router: routers,
    orchestrator: orchestrators,
    agent: agents,
    registry: registries,
    hub: hubs,
    ...Object.fromEntries(replicated ? [] : servers.map((name) => [name, [name]])),
  };
  const failovers = (replicated ? servers : []).flatMap((name) =>
    [`failover-${name}`, `failover-frozen-${name}`].map((kind) => ({ kind, action: kind, targets: [name], times: 1 })),
  );
  // Each link alone, and all the links of a client or a router at once.
  const links = [
    ...Object.entries(proxied).flatMap(([from, all]) => all.map((to) => linkName(from, to))),
    ...[...agents, ...callers, ...orchestrators, ...routers].map((from) => linkName(from, "*")),
  ];
  return [
    ...Object.entries(processes).flatMap(([role, targets]) =>
      ["kill", "freeze"].map((action) => ({ kind: `${action}-${role}`, action, targets, times: 1 })),
    ),
    ...failovers,
    { kind: "drain-router", action: "drain", targets: routers, times: 1 },
    { kind: "drain-orchestrator", action: "drain", targets: orchestrators, times: 1 },
    { kind: "drain-agent", action: "drain", targets: agents, times: 1 },
    { kind: "wipe-stream", action: "wipe", targets: ["nats"], times: 1 },
    { kind: "cut-link", action: "cut", targets: links, times: 4 },
    { kind: "stall-link", action: "stall", targets: links, times: 2 },
  ];
}

const usualGapMs = 3_000;
const leastGapMs = 1_000;

/**
 * Faults as `{ kind, action, target, atMs, forMs }`, in shuffled rounds that each hold every kind. By default a short
 * run has them closer together, to fit one round in. They overlap, and about a third outlast a lease.
 */
export function scheduleFaults(layout, { seed, seconds, gap, faults: only }) {
  const { leaseMs } = layout;
  const kinds = faultKindsOf(layout).filter(({ kind }) => only?.includes(kind) ?? true);
  const round = kinds.flatMap((kind) => Array(kind.times).fill(kind));
  const gapMs = gap ?? Math.max(leastGapMs, Math.min(usualGapMs, Math.floor((seconds * 1000) / round.length)));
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
