/** The comments are the text of docs/errors.md. */
export const reasons = [
  /** No agent has ever offered it, or it was forgotten. */
  "UNKNOWN_CAPABILITY",
  /** A call found no live instance in time. */
  "NO_AGENT",
  /** The input is not JSON, or does not fit the capability's schema. */
  "INVALID_INPUT",
  /** The handler's output is not JSON, or does not fit the capability's schema. */
  "INVALID_OUTPUT",
  /** A bad option, name or setting. */
  "INVALID_ARGUMENT",
  /** It is past a [limit](settings.md) on size. */
  "TOO_LARGE",
  /** Too much is waiting already, by a [limit](settings.md) or a policy. */
  "QUEUE_FULL",
  /** The handler threw. `code`, `details` and `cause` say more. */
  "HANDLER_FAILED",
  /** The instance that held the last attempt died or was cut off. */
  "AGENT_LOST",
  /** The last attempt, or the whole task, ran out of time. */
  "TIMED_OUT",
  /** The task was canceled, a wait was aborted, or a handler acted after its attempt was over. */
  "CANCELED",
  /** A task that it depends on did not succeed. */
  "DEPENDENCY_FAILED",
  /** An id or a key was used again with other input, or a task was given a second score. */
  "IDEMPOTENCY_CONFLICT",
  /** Somebody else changed it first. */
  "VERSION_CONFLICT",
  /** A call met an open breaker. */
  "CIRCUIT_OPEN",
  /** A chain of calls is [too deep](guards.md). */
  "HOP_LIMIT",
  /** A chain of calls [goes round in a loop](guards.md). */
  "LOOP_DETECTED",
  /** A task would [wait for itself](deadlocks.md). */
  "DEADLOCK",
  /** The [budget](budgets.md) of its tree or batch is spent. */
  "BUDGET_EXCEEDED",
  /**
   * A person refused to [approve](people.md#approval-by-policy) it; or a handler declined an `at_most_once` task, or one
   * that had been handed back 100 times.
   */
  "REJECTED",
  /** An `exactly_once` attempt was cut short, and nobody knows whether its effect happened. */
  "OUTCOME_UNKNOWN",
  /** There is no such task, entry or other thing, or it has expired. */
  "NOT_FOUND",
  /** The [token](tokens.md) is missing, unknown, expired or revoked. */
  "UNAUTHENTICATED",
  /** The token lacks the [right](rights.md), or a [fence](fences.md) forbids the call. */
  "PERMISSION_DENIED",
  /** A part of the mesh could not be reached. */
  "UNAVAILABLE",
  /** A bug. The service's log has more. */
  "INTERNAL",
] as const;

/** Stable reasons. A newer mesh may send others, so code that switches on one needs a default. */
export type Reason = (typeof reasons)[number];

const passingReasons: ReadonlySet<Reason> = new Set([
  "NO_AGENT",
  "QUEUE_FULL",
  "AGENT_LOST",
  "TIMED_OUT",
  "CIRCUIT_OPEN",
  "UNAVAILABLE",
]);

export interface ReachErrorOptions {
  /** By default, true for the reasons that pass by themselves, such as `UNAVAILABLE`. */
  retryable?: boolean | undefined;
  taskId?: string | undefined;
  code?: string | undefined;
  details?: unknown;
  handlerStack?: string | undefined;
  cause?: unknown;
}

/** Every failure of the mesh. Act on `reason` and `retryable`; the message is for people. */
export class ReachError extends Error {
  override readonly name: string = "ReachError";
  readonly reason: Reason;
  /** Whether asking again, unchanged, can help. */
  readonly retryable: boolean;
  // Declared only, so that a printed error lists none of them unless it has one.
  declare readonly taskId?: string;
  /** The handler's own code, from a `PermanentError`. */
  declare readonly code?: string;
  declare readonly details?: unknown;
  /** Where the handler threw, with the causes of what it threw. */
  declare readonly handlerStack?: string;

  constructor(reason: Reason, message: string, options: ReachErrorOptions = {}) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.reason = reason;
    this.retryable = options.retryable ?? passingReasons.has(reason);
    if (options.taskId !== undefined) this.taskId = options.taskId;
    if (options.code !== undefined) this.code = options.code;
    if (options.details !== undefined) this.details = options.details;
    if (options.handlerStack !== undefined) this.handlerStack = options.handlerStack;
  }
}

export function hasReason(error: unknown, reason: Reason): error is ReachError {
  return error instanceof ReachError && error.reason === reason;
}

/** What a stopping server ends its streams with, and answers to the calls that it has not begun. */
export const serverStopping = new ReachError("UNAVAILABLE", "this replica is stopping; use another");

export function isServerStopping(error: unknown): boolean {
  return hasReason(error, "UNAVAILABLE") && error.message === serverStopping.message;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
