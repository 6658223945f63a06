// What a run is made of: its processes, the links between them, its settings and its capabilities.

export const servers = ["redis", "nats", "postgres"];
export const routers = ["router-1", "router-2"];
export const orchestrators = ["orchestrator-1", "orchestrator-2"];
export const agents = ["agent-1", "agent-2", "agent-3"];
export const agentSlots = 64;
export const callers = ["caller-1", "caller-2"];

/** Whom each process dials. Every one of these links has a proxy of its own. */
export const peers = {
  registry: ["redis", "postgres"],
  hub: ["postgres"],
  ...Object.fromEntries(routers.map((router) => [router, ["redis", "nats", "registry", "hub"]])),
  ...Object.fromEntries([...orchestrators, ...agents, ...callers].map((client) => [client, routers])),
};

export const linkName = (from, to) => `${from}>${to}`;

export const leaseMs = 4_000;
export const parkAfterMs = 500;

/** Short, so that a fault of a few seconds outlasts them. */
export const settings = {
  REACH_HEARTBEAT_MS: "500",
  REACH_LEASE_MS: `${leaseMs}`,
  REACH_LEASE_MARGIN_MS: "1000",
  REACH_RECONNECT_GRACE_MS: "1500",
  REACH_ACCEPT_TIMEOUT_MS: "2000",
  REACH_REQUEST_TIMEOUT_MS: "3000",
  REACH_BACKOFF_MS: "20",
  REACH_MAX_BACKOFF_MS: "500",
  REACH_DECLINE_MS: "1000",
  REACH_PARK_AFTER_MS: `${parkAfterMs}`,
  REACH_RECONCILE_MS: "10000",
  REACH_SHUTDOWN_MS: "2000",
  REACH_TRANSIENT_MS: "1",
  REACH_CLEAN_UP_MS: "1000",
};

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
