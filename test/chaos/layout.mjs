// What a run is made of: its processes, the links between them, its settings and its capabilities.

const pair = (role) => [`${role}-1`, `${role}-2`];

export const servers = ["redis", "nats", "postgres"];
export const routers = pair("router");
export const orchestrators = pair("orchestrator");
export const agents = ["agent-1", "agent-2", "agent-3"];
export const agentSlots = 64;
export const callers = pair("caller");

export const linkName = (from, to) => `${from}>${to}`;

export const usualLeaseMs = 4_000;
export const parkAfterMs = 500;

/** `stores` is "single", or how Redis is replicated. A `rolling` run has restarts in place of faults. */
export function layoutOf({ stores = "single", rolling = false, leaseMs = usualLeaseMs } = {}) {
  const replicated = stores !== "single";
  // With one of each, every fault of theirs is a whole outage.
  const [registries, hubs] = ["registry", "hub"].map((role) => (replicated || rolling ? pair(role) : [role]));
  // Replicated servers tell their clients one another's addresses, so no proxy can stand before them.
  const single = (...names) => (replicated ? [] : names);
  const each = (names, peers) => names.map((name) => [name, peers]);
  const links = [
    ...each(registries, single("redis", "postgres")),
    ...each(hubs, single("postgres")),
    ...each(routers, [...single("redis", "nats"), ...registries, ...hubs]),
    ...each([...orchestrators, ...agents, ...callers], routers),
  ];
  return {
    stores,
    replicated,
    rolling,
    leaseMs,
    registries,
    hubs,
    gateways: rolling ? pair("gateway") : [],
    bridges: rolling ? pair("bridge") : [],
    /** For each process, the peers that it dials through a proxy of their own. */
    proxied: Object.fromEntries(rolling ? [] : links),
    settings: { ...settingsOf(leaseMs, rolling), ...(replicated && { REACH_REDIS_WAIT_REPLICAS: "1" }) },
  };
}

/** Short, so that a fault of a few seconds outlasts them. */
function settingsOf(leaseMs, rolling) {
  const leases = (share) => `${Math.round(share * leaseMs)}`;
  return {
    REACH_HEARTBEAT_MS: leases(1 / 8),
    REACH_LEASE_MS: leases(1),
    REACH_LEASE_MARGIN_MS: leases(1 / 4),
    REACH_RECONNECT_GRACE_MS: leases(3 / 8),
    REACH_ACCEPT_TIMEOUT_MS: leases(1 / 2),
    REACH_REQUEST_TIMEOUT_MS: leases(3 / 4),
    REACH_BACKOFF_MS: "20",
    REACH_MAX_BACKOFF_MS: "500",
    REACH_DECLINE_MS: "1000",
    REACH_PARK_AFTER_MS: `${parkAfterMs}`,
    REACH_RECONCILE_MS: "10000",
    REACH_TRANSIENT_RETENTION_MS: "1",
    REACH_CLEAN_UP_MS: "1000",
    // Half of it must outlast the slowest plain call over HTTP, and the slowest action.
    REACH_SHUTDOWN_MS: rolling ? "12000" : "2000",
    REACH_STOP_DELAY_MS: rolling ? leases(1 / 4) : "0",
  };
}

export const sharedLimits = { provider: { requests: 30 }, model: { tokens: 1_000 } };

/** Rates are amounts in one second. */
export const ratePeriodMs = 1_000;

export const capabilities = {
  "chaos.plain": {},
  "chaos.idempotent": { idempotent: true },
  "chaos.narrow": { concurrency: 3 },
  "chaos.paced": { rateLimit: 20 },
  "chaos.chat": { limit: "provider" },
  "chaos.embed": { limit: "provider", idempotent: true, concurrency: 5 },
  "chaos.write": { limit: "model" },
  "chaos.review": { limit: "model", idempotent: true },
  "chaos.report": { idempotent: true },
};

/** It is not idempotent, so each of its tasks is exactly once. */
export const action = "chaos.order";

/** As load/workflow.yaml has them. */
export const workflow = { name: "chaos.flow", parts: ["first", "a", "b", "c", "last"], maxAttempts: 20 };

/** The file for `reach apply` that puts those limits in force. */
export function policyFile() {
  const perSecond = (amount) => amount && `${amount}/s`;
  const limits = Object.entries(sharedLimits).map(([name, { requests, tokens }]) => ({
    kind: "Limit",
    name,
    requests: perSecond(requests),
    tokens: perSecond(tokens),
  }));
  const policies = Object.entries(capabilities)
    .filter(([, { concurrency, rateLimit, limit }]) => concurrency || rateLimit || limit)
    .map(([capability, { concurrency, rateLimit, limit }]) => ({
      kind: "Policy",
      capability,
      concurrency,
      rateLimit: perSecond(rateLimit),
      limits: limit && [limit],
    }));
  return [...limits, ...policies].map((document) => JSON.stringify(document)).join("\n---\n");
}
