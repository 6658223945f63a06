import {
  type Budget,
  checkAllow,
  type Delivery,
  deliveries,
  maxAttemptsLimit,
  maxDependencies,
  maxDurationMs,
  type Priority,
  priorities,
} from "@agent-reach/protocol";
import { type SpanOption, traceContext } from "../telemetry/option.ts";
import { budget } from "../values/budget.ts";
import {
  abortSignal,
  callback,
  flag,
  id,
  integer,
  isRecord,
  labels,
  listOf,
  milliseconds,
  mistyped,
  name,
  oneOf,
  type Rule,
  type Rules,
  rule,
  tags,
} from "../values/options.ts";
import type { CapabilityName, InputOf } from "./capabilities.ts";
import type { TaskHandle } from "./handle.ts";

export interface TaskOptions extends SpanOption {
  /** Only this agent may take it. */
  agent?: string | undefined;
  /** Only the instance with this id may take it. */
  instance?: string | undefined;
  /** Only an agent with all of these tags may take it. */
  agentTags?: readonly string[] | undefined;
  /** A semver range on the capability's version. */
  version?: string | undefined;
  /** Names a conversation, whose tasks go to one instance while that lives. It implies no order; children have their own. */
  session?: string | undefined;
  /** Higher ones start first. "normal" unless a policy says otherwise. */
  priority?: Priority | undefined;
  /** How long it waits before it is queued. */
  delayMs?: number | undefined;
  /** Up to 1,000 tasks, as ids or handles, that must succeed first. In `submitMany`, other items' keys too. */
  dependsOn?: readonly (string | TaskHandle)[] | undefined;
  /** Tasks with the same key run one at a time, in the order in which this connection was asked for them. */
  orderingKey?: string | undefined;
  /** How often its handler may start. "at_least_once" unless a policy says otherwise. */
  delivery?: Delivery | undefined;
  /** The same key for the same capability gives the earlier task, until 24 h after that has ended. */
  idempotencyKey?: string | undefined;
  /** Is told the earlier task's id if this is a duplicate: what `call` and `stream` have for a handle's `duplicate`. */
  onDuplicate?: ((taskId: string) => void) | undefined;
  /** Is told the task's id once it is stored: what `call` and `stream` have for a handle's `id`. */
  onStored?: ((taskId: string) => void) | undefined;
  /** Errors, timeouts and lost agents count. 4 unless the mesh is set otherwise. */
  maxAttempts?: number | undefined;
  /** The wait before the second attempt. It doubles for each later one. */
  backoffMs?: number | undefined;
  /** Bounds an attempt's running time. Time spent waiting for children does not count. */
  timeoutMs?: number | undefined;
  /** Bounds an attempt's running time with no progress or delta. */
  idleTimeoutMs?: number | undefined;
  /** Bounds the whole task, from its submit. */
  totalTimeoutMs?: number | undefined;
  /** Aborting it cancels the task, until `call` or `stream` has ended or `submit` has given its handle. */
  signal?: AbortSignal | undefined;
  /**
   * The id of an entry, which the handler gets as `task.context`. Unless this is `null`, a child has the newest entry
   * that its parent's handler wrote, or else its parent's.
   */
  context?: string | null | undefined;
  /** The project of the entries that its handler writes. By default its parent's, or else its entry's. */
  project?: string | undefined;
  /** To find it by, such as `{ order: "123" }`. */
  labels?: Readonly<Record<string, string>> | undefined;
  /** For this task and all that it leads to. Once it is spent, no new task starts. */
  budget?: Budget | undefined;
  /**
   * What its handler, and all the work that that leads to, may call, such as `["search.*"]`. It narrows what the task
   * inherits, and nothing below can widen it. An empty list permits no call.
   */
  allow?: readonly string[] | undefined;
  /** A capability that is called once, when this task has ended, with its outcome. */
  onComplete?: string | undefined;
  /** A URL to which the outcome is posted, signed, once the task has ended. The operator must allow its host. */
  webhook?: string | undefined;
  /** Inside a handler, makes a task of its own and not a child. It stays within any `allow`. */
  detached?: boolean | undefined;
  /** Names a child within its parent, so that a retried parent rejoins it. By default it follows from the call. */
  key?: string | undefined;
}

/** What follows a capability's name in a call. The input may be left out unless its declared type forbids that. */
export type TaskArguments<Name> =
  undefined extends InputOf<Name>
    ? [input?: InputOf<Name>, options?: TaskOptions]
    : [input: InputOf<Name>, options?: TaskOptions];

/** One task of `submitMany`. */
export interface TaskRequest<Name extends CapabilityName = CapabilityName> extends TaskOptions {
  capability: Name;
  input?: InputOf<Name>;
  /** Names it for other items' `dependsOn`, and within its batch or, in a handler, its parent. */
  key?: string | undefined;
}

/** All but `batch` and `budget` are the defaults of each item. */
export interface SubmitManyOptions extends Omit<TaskOptions, "key" | "idempotencyKey"> {
  /** Adds the items to the batch of this name, in which one whose `key` is already there is a duplicate. */
  batch?: string | undefined;
  /** Shared by the batch's items and all that they lead to. It needs `batch`. */
  budget?: Budget | undefined;
}

export const dependency: Rule = (what, value) => {
  const taskId = isRecord(value) ? value.id : value;
  if (typeof taskId !== "string") throw mistyped(what, value, "a task's id or handle");
  id(what, taskId);
};

export const allow: Rule = (what, value) => {
  listOf(name)(what, value);
  checkAllow(value as string[]);
};

const wait = milliseconds(0, maxDurationMs);
const timeout = milliseconds(1, maxDurationMs);

/** The router judges the rest. An empty one would be taken for none. */
const url = rule("a URL, as a string", (value) => typeof value === "string" && value !== "");

export const taskRules: Rules<TaskOptions> = {
  agent: name,
  instance: id,
  agentTags: tags,
  version: name,
  session: name,
  priority: oneOf(priorities),
  delayMs: wait,
  dependsOn: listOf(dependency, maxDependencies),
  orderingKey: name,
  delivery: oneOf(deliveries),
  idempotencyKey: name,
  onDuplicate: callback,
  onStored: callback,
  maxAttempts: integer(1, maxAttemptsLimit),
  backoffMs: wait,
  timeoutMs: timeout,
  idleTimeoutMs: timeout,
  totalTimeoutMs: timeout,
  signal: abortSignal,
  context: (what, value) => value === null || id(what, value),
  project: name,
  labels,
  budget,
  allow,
  onComplete: name,
  webhook: url,
  detached: flag,
  key: name,
  traceContext,
};
