import {
  cutErrorText,
  type FailureData,
  maxErrorBytes,
  maxNameBytes,
  type Reason,
  shortened,
} from "@agent-reach/protocol";

/** A record keeps the error of each attempt, so those are kept short. */
const maxAttemptErrorBytes = 1024;
const maxCauses = 10;

const agentsReasons: ReadonlySet<string> = new Set<Reason>([
  "INVALID_INPUT",
  "INVALID_OUTPUT",
  "TOO_LARGE",
  "NOT_FOUND",
]);

export function failure(reason: Reason, message: string, retryable: boolean): FailureData {
  return { reason, message, retryable };
}

export function briefFailure({ reason, message, retryable, code }: FailureData): FailureData {
  return { reason, message: shortened(message, maxAttemptErrorBytes), retryable, code };
}

/** An agent's error as the mesh keeps it: bounded, and unable to pose as a verdict of the router. */
export function agentsFailure(reported: FailureData): FailureData {
  return {
    ...bounded(reported, maxCauses),
    reason: agentsReasons.has(reported.reason) ? reported.reason : "HANDLER_FAILED",
  };
}

function bounded(reported: FailureData, causes: number): FailureData {
  const { reason, message, retryable, code, detailsJson, handlerStack, taskId, cause } = reported;
  return {
    reason: shortened(reason, maxNameBytes),
    message: cutErrorText(message),
    retryable,
    code: code ? shortened(code, maxNameBytes) : undefined,
    detailsJson: detailsJson && isSmallJson(detailsJson) ? detailsJson : undefined,
    handlerStack: handlerStack ? shortened(handlerStack, maxErrorBytes) : undefined,
    taskId: taskId ? shortened(taskId, maxNameBytes) : undefined,
    cause: cause && causes > 0 ? bounded(cause, causes - 1) : undefined,
  };
}

function isSmallJson(text: string): boolean {
  if (Buffer.byteLength(text) > maxErrorBytes) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
