import type { Budget, Delivery, Priority } from "@agent-reach/protocol";
import type { Action } from "./actions.ts";
import type { Check, Expression, Schedule, Template, Workflow } from "./workflows.ts";

/** The task options that a policy can set. */
export interface PolicyOptions {
  priority?: Priority | undefined;
  delivery?: Delivery | undefined;
  maxAttempts?: ByPriority | undefined;
  backoffMs?: number | undefined;
  timeoutMs?: number | undefined;
  idleTimeoutMs?: number | undefined;
  totalTimeoutMs?: number | undefined;
  budget?: Budget | undefined;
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

/** Holds a task until a person lets it run. */
export interface ApprovalPolicy {
  /** Over the task's `input`, `caller`, `labels` and `breakerOpen`. Without it, every task is held. */
  if?: Expression | undefined;
  approvers?: readonly string[] | undefined;
  timeoutMs?: number | undefined;
  /** What the timeout counts as. Without it, the task fails. */
  default?: "approve" | "reject" | undefined;
}

/** What becomes of a task that goes round in a loop, or past the hop limit. With neither `ask` nor `arbiter`, it fails. */
export interface LoopPolicy {
  /** From 0 to 1: inputs at least this alike count as the same. */
  similarity?: number | undefined;
  ask?: { approvers?: readonly string[] | undefined; timeoutMs?: number | undefined } | undefined;
  /** The capability whose output the task gets instead. */
  arbiter?: string | undefined;
}

export const strategyNames = ["least_active", "lowest_latency", "load", "profile", "adaptive"] as const;
export type StrategyName = (typeof strategyNames)[number];

/** Each is over `task` and `candidate`. */
export interface WrittenStrategy {
  filter?: Expression | undefined;
  score?: Expression | undefined;
}

export const candidateFields = [
  "agent",
  "agentVersion",
  "version",
  "instance",
  "tags",
  "metadata",
  "confidence",
  "active",
  "concurrency",
  "cpu",
  "memory",
  "attempts",
  "successRate",
  "latencyMs",
  "cost",
  "feedback",
  "verified",
] as const;

export interface Canary {
  /** Of the capability, with no build metadata. */
  version: string;
  /** These two are percentages. */
  weight: number;
  tolerance: number;
  maxSlowdown: number;
}

/** Each is a threshold, or false for no such alert. One that is absent is the mesh's. */
export interface AlertPolicy {
  /** A percentage. */
  failures?: number | false;
  /** This and the last two are milliseconds. */
  p95?: number | false;
  backlog?: number | false;
  noAgent?: number | false;
  untaken?: number | false;
}

/** All that is in force for one capability. */
export interface Policy {
  /** Patterns over identities. Without it, anybody who has the right. */
  callers?: readonly string[] | undefined;
  defaults: PolicyOptions;
  enforced: PolicyOptions;
  /** Absent for `least_active`. */
  strategy?: Exclude<StrategyName, "least_active"> | WrittenStrategy | undefined;
  patienceMs?: number | undefined;
  canary?: Canary | undefined;
  rateLimit?: Rate | undefined;
  concurrency?: number | undefined;
  /** Unfinished tasks. */
  queueLimit?: ByPriority | undefined;
  limits: readonly SharedLimit[];
  breaker?: Breaker | undefined;
  cacheMs?: number | undefined;
  approval?: ApprovalPolicy | undefined;
  loops?: LoopPolicy | undefined;
  /** The keys that lead to each field which the audit log hides. */
  redact?: readonly (readonly string[])[] | undefined;
  surge?: { hold?: boolean; factor?: number; minCalls?: number } | undefined;
  alerts?: AlertPolicy | false | undefined;
}

/** The caller of every probe's task. */
export const probeCaller = "reach.probe";

export interface Probe {
  name: string;
  capability: string;
  /** Over `schedule.at`, the time that the round was due. */
  input: Template;
  /** Over `output` and `input`. */
  checks: readonly Check[];
  timing: { everyMs: number } | Pick<Schedule, "cron" | "timeZone">;
  timeoutMs: number;
  /** The token whose rights its tasks have, where authentication is on. */
  tokenId: string | undefined;
}

/** One version of a namespace's configuration, as routers use it. */
export interface Policies {
  /** Undefined if none applies. It is asked several times for each task, and gives the same object each time. */
  of(capability: string): Policy | undefined;
  /** The capabilities that have one. */
  governed: readonly string[];
  /** By name. */
  workflows: ReadonlyMap<string, Workflow>;
  /** By workflow: the token whose rights the runs that its triggers start have. */
  appliers: ReadonlyMap<string, string>;
  actions: ReadonlyMap<string, Action>;
  probes: ReadonlyMap<string, Probe>;
}

export const noPolicies: Policies = {
  of: () => undefined,
  governed: [],
  workflows: new Map(),
  appliers: new Map(),
  actions: new Map(),
  probes: new Map(),
};
