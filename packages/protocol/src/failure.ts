import { messageOf, ReachError, type Reason } from "./errors.ts";
import { maxErrorBytes } from "./limits.ts";
import { cutText } from "./text.ts";

/** An error as it is sent and stored: `agentreach.task.v1.Failure` as a plain object. */
export interface FailureData {
  reason: string;
  message: string;
  retryable: boolean;
  code?: string | undefined;
  detailsJson?: string | undefined;
  handlerStack?: string | undefined;
  taskId?: string | undefined;
  cause?: FailureData | undefined;
}

export function toFailure(error: unknown): FailureData {
  if (!(error instanceof ReachError)) return { reason: "INTERNAL", message: messageOf(error), retryable: false };
  return {
    reason: error.reason,
    message: error.message,
    retryable: error.retryable,
    code: error.code,
    detailsJson: JSON.stringify(error.details),
    handlerStack: error.handlerStack,
    taskId: error.taskId,
    cause: error.cause instanceof ReachError ? toFailure(error.cause) : undefined,
  };
}

export function fromFailure(failure: FailureData): ReachError {
  return new ReachError(failure.reason as Reason, failure.message, {
    retryable: failure.retryable,
    taskId: failure.taskId || undefined,
    code: failure.code || undefined,
    handlerStack: failure.handlerStack || undefined,
    details: failure.detailsJson ? JSON.parse(failure.detailsJson) : undefined,
    cause: failure.cause && fromFailure(failure.cause),
  });
}

/** The start of an error says more than a refusal of it would, so one that is too long is cut, and says so. */
export function cutErrorText(text: string): string {
  const bytes = Buffer.byteLength(text);
  if (bytes <= maxErrorBytes) return text;
  const notice = `... (cut: this error's text is ${bytes} bytes, and the limit is ${maxErrorBytes})`;
  return cutText(text, maxErrorBytes - notice.length) + notice;
}
