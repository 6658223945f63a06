export const reasons = [
  "UNKNOWN_CAPABILITY",
  "NO_AGENT",
  "INVALID_INPUT",
  "INVALID_OUTPUT",
  "INVALID_ARGUMENT",
  "TOO_LARGE",
  "QUEUE_FULL",
  "HANDLER_FAILED",
  "AGENT_LOST",
  "TIMED_OUT",
  "CANCELED",
  "DEPENDENCY_FAILED",
  "IDEMPOTENCY_CONFLICT",
  "VERSION_CONFLICT",
  "CIRCUIT_OPEN",
  "HOP_LIMIT",
  "LOOP_DETECTED",
  "DEADLOCK",
  "BUDGET_EXCEEDED",
  "REJECTED",
  "OUTCOME_UNKNOWN",
  "NOT_FOUND",
  "UNAUTHENTICATED",
  "PERMISSION_DENIED",
  "UNAVAILABLE",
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

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
