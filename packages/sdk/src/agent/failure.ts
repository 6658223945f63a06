import { inspect } from "node:util";
import {
  cutErrorText,
  cutText,
  type FailureData,
  maxDurationMs,
  maxErrorBytes,
  maxNameBytes,
  ReachError,
  type Reason,
} from "@agent-reach/protocol";
import { writeJson } from "../values/json.ts";
import { anything, checkOptions, milliseconds, text } from "../values/options.ts";
import type { AttemptResult } from "./result.ts";

export interface PermanentErrorOptions {
  /** Reaches the caller as its error's `code`. */
  code?: string | undefined;
  /** Any JSON value of up to 8 KiB. It reaches the caller as its error's `details`. */
  details?: unknown;
  cause?: unknown;
}

/** A handler throws it to fail its task with no retry. */
export class PermanentError extends Error {
  override readonly name: string = "PermanentError";
  readonly code: string | undefined;
  readonly details: unknown;

  constructor(message: string, options: PermanentErrorOptions = {}) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.code = options.code;
    this.details = options.details;
  }
}

export interface RetryAfterErrorOptions {
  /** How long to wait, as a 429's Retry-After header says. With 0, the task backs off as after a failure. */
  afterMs: number;
  message?: string | undefined;
  cause?: unknown;
}

/** A handler throws it to have its task tried again after a time. That spends no attempt and trips no breaker. */
export class RetryAfterError extends Error {
  override readonly name: string = "RetryAfterError";
  readonly afterMs: number;

  constructor(options: RetryAfterErrorOptions) {
    checkOptions("RetryAfterError", options, { afterMs: anything, message: text, cause: anything });
    const { afterMs, message, cause } = options;
    milliseconds(0, maxDurationMs)('option "afterMs" of RetryAfterError', afterMs);
    super(
      message ?? `the handler asked to be tried again in ${afterMs} ms`,
      cause === undefined ? undefined : { cause },
    );
    this.afterMs = afterMs;
  }
}

/** A retried parent would only rejoin the same child, and meet the same error. */
const childErrors = new WeakSet<ReachError>();

export function markAsChilds(error: ReachError): void {
  childErrors.add(error);
}

/** Deeper than any chain of calls, and the end of one that loops. */
const maxCauses = 16;

/** What the router is told of anything that a handler threw. */
export function resultOfThrown(thrown: unknown): AttemptResult {
  if (!(thrown instanceof RetryAfterError)) return { case: "error", value: failureOfThrown(thrown) };
  const afterMs = BigInt(Math.ceil(thrown.afterMs));
  return { case: "deferred", value: { afterMs, message: textOf(thrown.message, maxErrorBytes) } };
}

const ownMistakes: ReadonlySet<Reason> = new Set([
  "INVALID_ARGUMENT",
  "NOT_FOUND",
  "PERMISSION_DENIED",
  "REJECTED",
  "IDEMPOTENCY_CONFLICT",
]);

export function failureOfThrown(thrown: unknown): FailureData {
  if (thrown instanceof ReachError) {
    const cause = failureOf(thrown);
    if (childErrors.has(thrown)) {
      // Said once, however deep the chain; the causes give the path.
      const message = cutText(
        cause.message.replace(/^(a child task failed: )?/, "a child task failed: "),
        maxErrorBytes,
      );
      return { reason: "HANDLER_FAILED", message, retryable: false, cause };
    }
    if (thrown.reason === "TOO_LARGE") return cause;
    // A mistake in the handler's own code would come again, after all its paid work.
    const retryable = !ownMistakes.has(thrown.reason);
    return { reason: "HANDLER_FAILED", message: cause.message, retryable, ...ownParts(thrown), cause };
  }
  const permanent = thrown instanceof PermanentError;
  return {
    reason: "HANDLER_FAILED",
    message: cutErrorText(shown(thrown instanceof Error ? thrown.message || thrown.name : thrown)),
    retryable: !permanent,
    ...(permanent ? ownParts(thrown) : { handlerStack: stackOf(thrown) }),
    cause: thrown instanceof Error && thrown.cause instanceof ReachError ? failureOf(thrown.cause) : undefined,
  };
}

export function failureOf(error: ReachError, causes: number = maxCauses): FailureData {
  return {
    reason: textOf(error.reason, maxNameBytes),
    message: cutErrorText(shown(error.message)),
    retryable: error.retryable === true,
    taskId: error.taskId && textOf(error.taskId, maxNameBytes),
    ...ownParts(error),
    handlerStack: error.handlerStack && textOf(error.handlerStack, maxErrorBytes),
    cause: causes > 1 && error.cause instanceof ReachError ? failureOf(error.cause, causes - 1) : undefined,
  };
}

/** The stacks alone: an error's other fields may hold secrets, such as a request's headers. */
function stackOf(thrown: unknown): string | undefined {
  const stacks: string[] = [];
  for (let error = thrown; error instanceof Error && stacks.length < maxCauses; error = error.cause) {
    stacks.push(error.stack ?? error.message);
  }
  return stacks.length > 0 ? textOf(stacks.join("\ncaused by "), maxErrorBytes) : undefined;
}

function ownParts({ code, details }: PermanentError | ReachError): Pick<FailureData, "code" | "detailsJson"> {
  const parts = { code: code === undefined ? undefined : textOf(code, maxNameBytes) };
  if (details === undefined) return parts;
  try {
    return { ...parts, detailsJson: writeJson("details", details, maxErrorBytes, "INVALID_OUTPUT") };
  } catch {
    // The failure itself matters more than details that cannot travel.
    return parts;
  }
}

function textOf(value: unknown, maxBytes: number): string {
  return cutText(shown(value), maxBytes);
}

function shown(value: unknown): string {
  return typeof value === "string" ? value : inspect(value);
}
