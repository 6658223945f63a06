import { fromFailure, jsonOf, ReachError } from "@agent-reach/protocol";
import * as wire from "@agent-reach/protocol/task";
import { EnumNames } from "../values/enums.ts";
import type { ReadJson } from "../values/json.ts";
import { dateIfSet, dateOf } from "../values/time.ts";

/** These never change. */
export type FinalState = "succeeded" | "failed" | "timed_out" | "canceled";
export type TaskState = "waiting" | "queued" | "assigned" | "running" | "suspended" | FinalState;

export interface AttemptInfo {
  /** From 1. */
  number: number;
  agent: string;
  instance: string;
  /** The version of the capability that ran. */
  version: string;
  startedAt: Date;
  endedAt?: Date | undefined;
  /** Absent while it runs. A `released` attempt was handed back, as on a drain, and does not count. */
  outcome?: FinalState | "lost" | "released" | undefined;
  error?: ReachError | undefined;
}

/** Why a task has not ended. */
export interface WaitingFor {
  /** "delay", "backoff", "agent", "slot", "handler" or "children". A newer mesh may give others. */
  reason: string;
  message: string;
  /** When the wait ends by itself. */
  until?: Date | undefined;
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
  /** The agent of its latest attempt. */
  agent?: string | undefined;
  attempts: AttemptInfo[];
  maxAttempts: number;
  delayMs: number;
  /** Lists leave out both `input` and `output`. */
  input?: unknown;
  output?: Output | undefined;
  error?: ReachError | undefined;
  waitingFor?: WaitingFor | undefined;
  createdAt: Date;
  endedAt?: Date | undefined;
}

export const taskStates = new EnumNames<TaskState>(wire.TaskState);
const attemptOutcomes = new EnumNames<NonNullable<AttemptInfo["outcome"]>>(wire.AttemptOutcome);

/** With no `read`, the payloads are left out. */
export function toTaskInfo(task: wire.Task, read?: ReadJson): TaskInfo {
  const { selector, waitingFor } = task;
  return {
    id: task.id,
    capability: task.capability,
    state: taskStates.nameOf(task.state),
    selector: {
      agent: selector?.agent || undefined,
      instance: selector?.instance || undefined,
      agentTags: selector?.agentTags.length ? selector.agentTags : undefined,
      version: selector?.version || undefined,
    },
    labels: task.labels,
    traceId: task.traceId,
    parentId: task.parentId || undefined,
    rootId: task.rootId || undefined,
    hops: task.hops,
    caller: task.caller,
    contextId: task.contextId || undefined,
    agent: task.agent || undefined,
    attempts: task.attempts.map(toAttemptInfo),
    maxAttempts: task.maxAttempts,
    delayMs: Number(task.delayMs),
    input: read?.(jsonOf(task.input)),
    output: task.state === wire.TaskState.SUCCEEDED ? read?.(jsonOf(task.output)) : undefined,
    error: task.error && errorOf({ taskId: task.id, error: task.error }),
    waitingFor: waitingFor && {
      reason: waitingFor.reason,
      message: waitingFor.message,
      until: dateIfSet(waitingFor.untilAtMs),
    },
    createdAt: dateOf(task.createdAtMs),
    endedAt: dateIfSet(task.endedAtMs),
  };
}

function toAttemptInfo(attempt: wire.Attempt): AttemptInfo {
  return {
    number: attempt.number,
    agent: attempt.agent,
    instance: attempt.instance,
    version: attempt.version,
    startedAt: dateOf(attempt.startedAtMs),
    endedAt: dateIfSet(attempt.endedAtMs),
    outcome: attempt.outcome === wire.AttemptOutcome.UNSPECIFIED ? undefined : attemptOutcomes.nameOf(attempt.outcome),
    error: attempt.error && fromFailure(attempt.error),
  };
}

/** The error of a task that did not succeed. */
export function errorOf({ taskId, error }: Pick<wire.Outcome, "taskId" | "error">): ReachError {
  if (error) return fromFailure({ ...error, taskId: error.taskId || taskId });
  return new ReachError("INTERNAL", `the router gave task ${taskId} neither an output nor an error`, { taskId });
}
