import type { Delivery, Priority } from "@agent-reach/protocol";

/** The task options that a policy can set. */
export interface PolicyOptions {
  priority?: Priority | undefined;
  delivery?: Delivery | undefined;
  maxAttempts?: ByPriority | undefined;
  backoffMs?: number | undefined;
  timeoutMs?: number | undefined;
  idleTimeoutMs?: number | undefined;
  totalTimeoutMs?: number | undefined;
}

export type ByPriority = Readonly<Partial<Record<Priority, number>>>;

export interface Rate {
  amount: number;
  periodMs: number;
}

/** A quota that every capability whose policy names it draws on. */
export interface SharedLimit {
  name: string;
  requests?: Rate | undefined;
  /** Input and output tokens together. */
  tokens?: Rate | undefined;
  cost?: Rate | undefined;
}

export interface Breaker {
  /** Failed attempts in a row that open it. */
  failures: number;
  openMs: number;
  /** Tasks that are let through each time that `openMs` has passed. */
  trials: number;
  fallback?: { capability: string } | { outputJson: string } | undefined;
}

/** All that is in force for one capability. */
export interface Policy {
  defaults: PolicyOptions;
  enforced: PolicyOptions;
  rateLimit?: Rate | undefined;
  concurrency?: number | undefined;
  /** Unfinished tasks. */
  queueLimit?: ByPriority | undefined;
  limits: readonly SharedLimit[];
  breaker?: Breaker | undefined;
  cacheMs?: number | undefined;
}

/** One version of a namespace's configuration, as routers use it. */
export interface Policies {
  /** Undefined if none applies. It is asked several times for each task, and gives the same object each time. */
  of(capability: string): Policy | undefined;
}

export const noPolicies: Policies = { of: () => undefined };
