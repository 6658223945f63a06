import { maxAttemptsLimit, maxDurationMs } from "@agent-reach/protocol";
import { abortSignal, flag, id, integer, labels, milliseconds, name, type Rules, tags } from "../values/options.ts";
import type { CapabilityName, InputOf } from "./capabilities.ts";

export interface TaskOptions {
  /** Only this agent may take it. */
  agent?: string | undefined;
  /** Only the instance with this id may take it. */
  instance?: string | undefined;
  /** Only an agent with all of these tags may take it. */
  agentTags?: readonly string[] | undefined;
  /** A semver range on the capability's version. */
  version?: string | undefined;
  /** How long it waits before it is queued. */
  delayMs?: number | undefined;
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
  /** The id of an entry, which the handler gets as `task.context`. A child has its parent's, unless this is `null`. */
  context?: string | null | undefined;
  /** To find it by, such as `{ order: "123" }`. */
  labels?: Readonly<Record<string, string>> | undefined;
  /** Inside a handler, makes a task of its own and not a child. */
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
}

const wait = milliseconds(0, maxDurationMs);
const timeout = milliseconds(1, maxDurationMs);

export const taskRules: Rules<TaskOptions> = {
  agent: name,
  instance: id,
  agentTags: tags,
  version: name,
  delayMs: wait,
  maxAttempts: integer(1, maxAttemptsLimit),
  backoffMs: wait,
  timeoutMs: timeout,
  idleTimeoutMs: timeout,
  totalTimeoutMs: timeout,
  signal: abortSignal,
  context: (what, value) => value === null || id(what, value),
  labels,
  detached: flag,
  key: name,
};
