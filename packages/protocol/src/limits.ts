/** The version of the stream protocol, stated in each stream's first frame. */
export const protocolVersion = 1;

export const defaultPort = 8478;
export const defaultHttpPort = 8479;
export const defaultNamespace = "default";
/** The identity of every caller that gives none. */
export const anonymous = "anonymous";

/** gRPC's default bound on a message, past which the whole stream ends. */
export const maxMessageBytes = 4 * 1024 * 1024;
/** A batch is split here, so that one more item of the greatest size still fits in a message. */
export const frameBytes = 1024 * 1024;

/** Any name, key, tag or label, in UTF-8. */
export const maxNameBytes = 256;
/** The agents that one gathering or vote asks. */
export const maxPanel = 100;
export const maxJsonDepth = 128;
export const maxLabels = 32;
export const maxTags = 32;
/** An error's message is cut here, and its details are left out past it: both live in the task's record. */
export const maxErrorBytes = 8 * 1024;
/** Ten years, which keeps every sum of times exact. */
export const maxDurationMs = 3650 * 24 * 60 * 60 * 1000;
/** Every attempt that is not parked stays in the task's record, which must fit in a message. */
export const maxAttemptsLimit = 100;
/** The tasks that one task can wait for: their ids live in its record. */
export const maxDependencies = 1000;
/** The tasks that a parked handler can wait for: their ids travel in one frame. */
export const maxAwaitedTasks = 20_000;
/** The entries that one context entry can build on. */
export const maxParents = 1000;
/** The names in an entry's `visibleTo`. */
export const maxAudience = 100;
/** An entry's summary stands for it in lists and prompts. */
export const maxSummaryBytes = 4 * 1024;
/** Context entries in one write. */
export const maxWrittenEntries = 1000;

/** No mesh takes a larger payload, whatever it is set to: its JSON must fit in one string of the receiver. */
export const payloadCeilingBytes = 256 * 1024 * 1024;
/** A blob travels and is stored in pieces of this size, which therefore never changes. */
export const chunkBytes = 512 * 1024;
/** The random bytes that begin a blob which must not be found by guessing what it holds. */
export const saltBytes = 32;
/** Files and other runs of bytes in one payload: their ids live in a task's record. */
export const maxAttachments = 1000;
/** What says which blobs a payload has, and where they belong. It travels beside the inline JSON. */
export const maxReferenceBytes = 256 * 1024;

/**
 * What an operator can set. Each is read from the variable of its name: `leaseMs` from `REACH_LEASE_MS`.
 * The comments are the text of docs/settings.md.
 */
export const defaultLimits = {
  /** How often a router asks each client for a sign of life. */
  heartbeatMs: 5_000,
  /** The silence after which an instance is dead. It must be more than the heartbeat plus the margin. */
  leaseMs: 15_000,
  /** An instance this close to the end of its lease gets no new work. */
  leaseMarginMs: 5_000,
  /** In a namespace with more instances than this, idle ones [rest](protocol.md#rests) between heartbeats. */
  largeFleetSize: 100,
  /** How long an instance must have had nothing to do before it rests. */
  restAfterMs: 60_000,
  /**
   * The longest rest. It must be at least the heartbeat, and equal to it turns rests off. Keep it under any proxy's
   * idle timeout, which is often a minute.
   */
  maxRestMs: 45_000,
  /** How long an instance whose stream closed keeps its attempts, so that it can move to another router. */
  reconnectGraceMs: 3_000,
  /** An assignment that a responsive instance has not accepted by then was dropped on the way. */
  acceptTimeoutMs: 5_000,
  /** The idle timeout of a task that gives no timeout for its attempts. */
  idleTimeoutMs: 5 * 60_000,
  /** A task's attempts, unless it or a policy says. Errors, timeouts and lost agents count; a drain does not. */
  maxAttempts: 4,
  /** The wait before a task's second attempt, unless it or a policy says. It doubles up to `maxBackoffMs`. */
  backoffMs: 500,
  /** Where a backoff stops doubling, unless the task's own is longer. */
  maxBackoffMs: 30_000,
  /** A webhook's attempts. With the default backoff, these outlast a receiver that is down for a day. */
  webhookAttempts: 44,
  /** The wait before a webhook's second attempt. It doubles up to an hour. */
  webhookBackoffMs: 5_000,
  /** How long a webhook's attempt may take, from the connection to the reply's status. */
  webhookTimeoutMs: 15_000,
  /** How long a call waits while no live instance matches it. */
  noAgentMs: 15_000,
  /** How long an instance that declined a task is not offered it again. */
  declineMs: 30_000,
  /** How long a session keeps its instance after its last task. */
  sessionMs: 24 * 60 * 60_000,
  /** The age at which what a profile knows counts for half. */
  profileHalfLifeMs: 24 * 60 * 60_000,
  /** How long a suspended handler stays in memory before it is [parked](durable-handlers.md#waiting). */
  parkAfterMs: 60_000,
  /** Suspended handlers in one instance, past which the one that has waited longest is parked. */
  maxSuspended: 1_000,
  /** How long an idempotency key is remembered after its task has ended, and no longer than history. */
  idempotencyRetentionMs: 24 * 60 * 60_000,
  /** How long a named batch is kept after its last task has ended, and no longer than history. */
  batchRetentionMs: 7 * 24 * 60 * 60_000,
  /** How long a tree's [budget](budgets.md) is kept once nothing spends from it, and never less than `eventRetentionMs`. */
  budgetRetentionMs: 24 * 60 * 60_000,
  /** The share of a capability's tasks that may fail before an [alert](alerts.md) says so. */
  failuresAlertPercent: 5,
  /** The p95 of a capability's attempts past which an alert says so. Agents' tasks can take minutes. */
  latencyAlertMs: 5 * 60_000,
  /** The queued tasks of a capability past which an alert says so. */
  backlogAlertTasks: 1_000,
  /** How long a capability finds no agent before an alert says so. */
  noAgentAlertMs: 5 * 60_000,
  /** How long work stays queued, with no limit holding it, before an alert says so. */
  untakenAlertMs: 15 * 60_000,
  /** The span of time over which alerts measure failures and latency. */
  alertWindowMs: 5 * 60_000,
  /** The fewest tasks or attempts in that span on which an alert fires. */
  alertMinTasks: 20,
  /** How long a measure stays over its threshold before its alert fires, and well under it before that clears. */
  alertHoldMs: 60_000,
  /** The least time between two alerts on one capability's dead letters, or on one surge. */
  alertQuietMs: 15 * 60_000,
  /** How long a scrape makes a router the one that gives shared gauges. Keep it above the scrape interval. */
  metricsLeaseMs: 75_000,
  /** How often the store's indexes are checked against the tasks' records. */
  reconcileMs: 60_000,
  /** Calls in a chain below its root. */
  maxHops: 8,
  /**
   * An event, a notice or a blackboard's value, as JSON text. An input, an output or an entry's content that is larger
   * goes [by reference](large-payloads.md).
   */
  maxInlinePayloadBytes: 512 * 1024,
  /**
   * What an input, an output or an entry's content sends by reference, JSON and files together. Inline JSON is apart,
   * so that a file can be this large. It must be at least the inline limit.
   */
  maxPayloadBytes: 64 * 1024 * 1024,
  /** Tasks in one RPC or frame. The SDKs split by themselves. */
  maxRpcTasks: 10_000,
  /** Unfinished tasks of one capability. */
  maxQueuedTasks: 1_000_000,
  /** Non-empty queues, which is to say distinct selectors, of one capability. */
  maxQueues: 10_000,
  /** Final tasks that await the context hub, past which submits are refused rather than fill Redis. */
  maxUnarchivedTasks: 1_000_000,
  /** Dead letters of one namespace, past which the oldest are dropped. Their tasks stay in history. */
  maxDeadLetters: 100_000,
  /** How long the id of an archived task, or of a notice, is still known to be taken. SDKs resend for 60 s, so keep it above that. */
  idRetentionMs: 2 * 60_000,
  /** How long history keeps a final task. */
  historyRetentionMs: 30 * 24 * 60 * 60_000,
  /** The finest step of the [totals](totals.md). It must divide a minute. */
  totalsStepMs: 10_000,
  /** How often a router sends the context hub what it has counted. */
  totalsFlushMs: 2_000,
  /** How long the [audit log](audit.md#storage) keeps an act or a refusal. A task's line lasts as long as its history. */
  auditRetentionMs: 365 * 24 * 60 * 60_000,
  /** Audit lines that await the context hub, past which more are only counted. */
  maxSpooledAuditLines: 100_000,
  /** The span of time in which a caller's calls are counted, to find a [surge](audit.md#surges). */
  rateWindowMs: 60_000,
  /** How long a transient context entry is kept. */
  transientRetentionMs: 24 * 60 * 60_000,
  /** How long a `partial_result` that was given no retention is kept. */
  partialResultRetentionMs: 7 * 24 * 60 * 60_000,
  /** How long a blob that nothing refers to, or an upload that stands still, is kept, so that its task can follow. */
  blobGraceMs: 60 * 60_000,
  /** How often expired entries and unused blobs are removed. */
  cleanUpMs: 60_000,
  /** How long notices, progress and deltas can be read again. */
  eventRetentionMs: 60 * 60_000,
  /** How long an instance that has gone is still listed. */
  goneInstanceMs: 10 * 60_000,
  /** The tokens or identities for which one gateway holds a connection. Past it, the longest idle is closed. */
  maxGatewayCallers: 1_000,
  /** How long an `eventsUrl` can be opened. */
  eventsUrlMs: 60 * 60_000,
  /** The deadline of one call to a store or to another service. */
  requestTimeoutMs: 10_000,
  /** How long a service that is told to stop first works on as not ready, so that balancers stop sending to it. */
  stopDelayMs: 0,
  /** How long a stopping service goes on answering the calls that it has begun. */
  shutdownMs: 5_000,
};

export type Limits = Readonly<typeof defaultLimits>;
