import type { TaskInfo, TaskState, WaitingFor } from "../caller/task-info.ts";
import type { BudgetStatus } from "../values/budget.ts";
import type { Usage } from "../values/usage.ts";

export interface TraceOptions {
  /** The most tasks to read, the newest first: 100,000 by default, and at most 1,000,000. */
  limit?: number | undefined;
}

/** All that one request set off. */
export interface Trace {
  traceId: string;
  /** Usually one node. A task whose parent is no longer kept stands as a root too. */
  tree: TraceNode[];
  /** Of all its tasks; absent if none reported any. */
  usage?: Usage | undefined;
  /** Each budget that one of its tasks spends from, the outermost first. */
  budgets: BudgetStatus[];
  /** What the tree is made from, oldest first and without payloads. It includes the records that runs keep. */
  tasks: TaskInfo[];
  /** True if `limit` left older tasks out, and so their usage. The ancestors of the others are still there. */
  truncated: boolean;
}

/** "step" is a handler's recorded step. A workflow's step has the kind of what it does. */
export type TraceKind =
  | "task"
  | "step"
  | "sleep"
  | "question"
  | "callback"
  | "gather"
  | "decide"
  | "value"
  | "forEach"
  | "repeat"
  | "round"
  | "check";

/** Only a workflow's steps have the states that tasks do not. */
export type TraceState = TaskState | "pending" | "not_run" | "skipped" | "fell_back" | "compensated";

export interface TraceNode {
  kind: TraceKind;
  /** A workflow's step, as `clean`, `clean[3]`, `round 2`, `fallback` or `compensate`; or a handler's `key`. */
  name?: string | undefined;
  /** True for a step that a workflow's file lists. */
  declared?: boolean | undefined;
  /** For such a step: the names of the steps beside it that it waits for. */
  needs?: string[] | undefined;
  state: TraceState;
  capability?: string | undefined;
  /** Absent if no one task stands for it. */
  taskId?: string | undefined;
  agent?: string | undefined;
  /** For a task. To go on after being parked is no new attempt here. */
  attempts?: number | undefined;
  createdAt?: Date | undefined;
  /** When an agent first took its task. */
  startedAt?: Date | undefined;
  endedAt?: Date | undefined;
  /** Its own and that of all below it. */
  usage?: Usage | undefined;
  /** The one that was set for this task. */
  budget?: BudgetStatus | undefined;
  /** Also the one that a fallback made up for, and why a voter's ballot did not count. */
  error?: { reason: string; message: string } | undefined;
  waitingFor?: WaitingFor | undefined;
  /**
   * How a task came by its result without running: from the failed run that this one retries, from the cache, or from
   * another task that had its idempotency key.
   */
  taken?: "reused" | "cached" | "joined" | undefined;
  /** True if it is no child of the task above it, but was started by that one's notice or `onComplete`. */
  followsOn?: boolean | undefined;
  /** How many items a `forEach` has, started or not. */
  items?: number | undefined;
  sleepMs?: number | undefined;
  question?: string | undefined;
  /** Who answered a question, or approved a task. */
  by?: string | undefined;
  verdict?: string | undefined;
  children: TraceNode[];
}
