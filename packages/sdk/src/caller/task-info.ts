import { type Delivery, deliveries, fromFailure, type Priority, priorities, ReachError } from "@agent-reach/protocol";
import * as wire from "@agent-reach/protocol/task";
import { type BudgetStatus, toBudgetStatus } from "../values/budget.ts";
import { EnumNames } from "../values/enums.ts";
import { dateIfSet, dateOf } from "../values/time.ts";
import type { Usage } from "../values/usage.ts";

/** These never change. */
export type FinalState = "succeeded" | "failed" | "timed_out" | "canceled";
export type TaskState = "waiting" | "queued" | "assigned" | "running" | "suspended" | FinalState;

export interface AttemptInfo {
  /** From 1. */
  number: number;
  agent: string;
  agentVersion: string;
  instance: string;
  /** The version of the capability that ran. */
  version: string;
  startedAt: Date;
  endedAt?: Date | undefined;
  /** Absent while it runs. The last four handed the task back, and do not count against `maxAttempts`. */
  outcome?: FinalState | "lost" | "released" | "declined" | "deferred" | "parked" | undefined;
  error?: ReachError | undefined;
  /** Absent if its handler reported none. */
  usage?: Usage | undefined;
  /** How many parked attempts just before this one are no longer listed. `usage` includes theirs. */
  folded?: number | undefined;
}

/** Why a task has not ended. */
export interface WaitingFor {
  /**
   * "delay", "backoff", "dependency", "order", "shared_run", "paused", "held", "breaker", "rate_limit", "concurrency_limit",
   * "agent", "slot", "preference", "handler" or "children". A newer mesh may give others.
   */
  reason: string;
  message: string;
  /** When the wait ends by itself. */
  until?: Date | undefined;
  /** What a person can do about it. */
  nextStep?: string | undefined;
  /** The first few of the tasks that it waits for. */
  taskIds?: string[] | undefined;
  /** Its place in its queue, from 1. */
  place?: number | undefined;
}

export interface TaskInfo<Output = unknown> {
  id: string;
  capability: string;
  state: TaskState;
  /** The options that narrowed who may take it. */
  selector: {
    agent?: string | undefined;
    instance?: string | undefined;
    agentTags?: string[] | undefined;
    version?: string | undefined;
  };
  session?: string | undefined;
  labels: Record<string, string>;
  /** Shared by its whole tree. */
  traceId: string;
  /** A root has neither a `parentId` nor a `rootId`. */
  parentId?: string | undefined;
  rootId?: string | undefined;
  /** 0 for a root. */
  hops: number;
  /** Who submitted it; for a child, its parent's agent. */
  caller: string;
  contextId?: string | undefined;
  project?: string | undefined;
  /** The agent of its latest attempt. */
  agent?: string | undefined;
  attempts: AttemptInfo[];
  maxAttempts: number;
  delayMs: number;
  priority: Priority;
  delivery: Delivery;
  idempotencyKey?: string | undefined;
  dependsOn: string[];
  orderingKey?: string | undefined;
  onComplete?: string | undefined;
  webhook?: string | undefined;
  batch?: string | undefined;
  /** What its handler gets as `task.requestId`. */
  requestId: string;
  /** The final task that this one runs again. */
  retryOf?: string | undefined;
  /** The task whose run gave this one's result, through the result cache. */
  cachedFrom?: string | undefined;
  /** The capability that was asked for, if its breaker was open and its fallback was used. */
  fallbackFrom?: string | undefined;
  /** A child's name within its parent, if it was given one. */
  key?: string | undefined;
  /** The child of an earlier, failed run whose result this one took over without running. */
  reusedFrom?: string | undefined;
  /** Who let it run, if it was held for approval. */
  approval?: { by: string; at: Date } | undefined;
  /** Of all its attempts; absent if none reported any. */
  usage?: Usage | undefined;
  /** Every budget that it spends from, the outermost first. Lists have none, but a trace's has those not inherited. */
  budgets?: BudgetStatus[] | undefined;
  /** Every `allow` that bounds what it may call, its own included, the outermost first. */
  fences?: { allow: string[]; setBy: string }[] | undefined;
  /** The task whose notice or `onComplete` started this one. */
  startedBy?: string | undefined;
  /** Lists leave out both `input` and `output`. */
  input?: unknown;
  output?: Output | undefined;
  error?: ReachError | undefined;
  waitingFor?: WaitingFor | undefined;
  createdAt: Date;
  endedAt?: Date | undefined;
}

export const taskStateNames = new EnumNames<TaskState>(wire.TaskState);
const attemptOutcomes = new EnumNames<NonNullable<AttemptInfo["outcome"]>>(wire.AttemptOutcome);

export function toTaskInfo(task: wire.Task, input?: unknown, output?: unknown): TaskInfo {
  const { selector, waitingFor } = task;
  return {
    id: task.id,
    capability: task.capability,
    state: taskStateNames.nameOf(task.state),
    selector: {
      agent: selector?.agent || undefined,
      instance: selector?.instance || undefined,
      agentTags: selector?.agentTags.length ? selector.agentTags : undefined,
      version: selector?.version || undefined,
    },
    session: task.session || undefined,
    labels: task.labels,
    traceId: task.traceId,
    parentId: task.parentId || undefined,
    rootId: task.rootId || undefined,
    hops: task.hops,
    caller: task.caller,
    fences: task.fences.length > 0 ? task.fences.map(({ patterns, setBy }) => ({ allow: patterns, setBy })) : undefined,
    contextId: task.contextId || undefined,
    project: task.project || undefined,
    agent: task.agent || undefined,
    attempts: task.attempts.map(toAttemptInfo),
    maxAttempts: task.maxAttempts,
    delayMs: Number(task.delayMs),
    priority: priorities[task.priority - 1] ?? "normal",
    delivery: deliveries[task.delivery - 1] ?? "at_least_once",
    idempotencyKey: task.idempotencyKey || undefined,
    dependsOn: task.dependsOn,
    orderingKey: task.orderingKey || undefined,
    onComplete: task.onComplete || undefined,
    webhook: task.webhook || undefined,
    batch: task.batch || undefined,
    requestId: task.requestId || task.id,
    retryOf: task.retryOf || undefined,
    cachedFrom: task.cachedFrom || undefined,
    fallbackFrom: task.fallbackFrom || undefined,
    key: task.key || undefined,
    reusedFrom: task.reusedFrom || undefined,
    approval: task.approval && { by: task.approval.by, at: dateOf(task.approval.atMs) },
    usage: task.usage && toUsage(task.usage),
    budgets: task.budgets.length > 0 ? task.budgets.map(toBudgetStatus) : undefined,
    startedBy: task.startedBy || undefined,
    input,
    output,
    error: task.error && errorOf({ taskId: task.id, error: task.error }),
    waitingFor: waitingFor && toWaitingFor(waitingFor),
    createdAt: dateOf(task.createdAtMs),
    endedAt: dateIfSet(task.endedAtMs),
  };
}

export function toWaitingFor({ reason, message, untilAtMs, nextStep, taskIds, place }: wire.WaitingFor): WaitingFor {
  return {
    reason,
    message,
    until: dateIfSet(untilAtMs),
    nextStep: nextStep || undefined,
    taskIds: taskIds.length > 0 ? taskIds : undefined,
    place: place || undefined,
  };
}

function toUsage({ inputTokens, outputTokens, cost }: wire.Usage): Usage {
  return { inputTokens: Number(inputTokens), outputTokens: Number(outputTokens), cost };
}

function toAttemptInfo(attempt: wire.Attempt): AttemptInfo {
  return {
    number: attempt.number,
    agent: attempt.agent,
    agentVersion: attempt.agentVersion,
    instance: attempt.instance,
    version: attempt.version,
    startedAt: dateOf(attempt.startedAtMs),
    endedAt: dateIfSet(attempt.endedAtMs),
    outcome: attempt.outcome === wire.AttemptOutcome.UNSPECIFIED ? undefined : attemptOutcomes.nameOf(attempt.outcome),
    error: attempt.error && fromFailure(attempt.error),
    usage: attempt.usage && toUsage(attempt.usage),
    folded: attempt.folded || undefined,
  };
}

/** The error of a task that did not succeed. */
export function errorOf({ taskId, error }: Pick<wire.Outcome, "taskId" | "error">): ReachError {
  if (error) return fromFailure({ ...error, taskId: error.taskId || taskId });
  return new ReachError("INTERNAL", `the router gave task ${taskId} neither an output nor an error`, { taskId });
}
