import { STATUS_CODES } from "node:http";
import { hasReason, messageOf, ReachError, type Reason } from "@agent-reach/protocol";

export const statuses: Readonly<Record<Reason, number>> = {
  INVALID_ARGUMENT: 400,
  UNAUTHENTICATED: 401,
  BUDGET_EXCEEDED: 402,
  PERMISSION_DENIED: 403,
  REJECTED: 403,
  UNKNOWN_CAPABILITY: 404,
  NOT_FOUND: 404,
  IDEMPOTENCY_CONFLICT: 409,
  VERSION_CONFLICT: 409,
  DEADLOCK: 409,
  CANCELED: 410,
  TOO_LARGE: 413,
  INVALID_INPUT: 422,
  DEPENDENCY_FAILED: 424,
  QUEUE_FULL: 429,
  INTERNAL: 500,
  HANDLER_FAILED: 502,
  INVALID_OUTPUT: 502,
  AGENT_LOST: 502,
  OUTCOME_UNKNOWN: 502,
  NO_AGENT: 503,
  CIRCUIT_OPEN: 503,
  UNAVAILABLE: 503,
  TIMED_OUT: 504,
  HOP_LIMIT: 508,
  LOOP_DETECTED: 508,
};

/** For a stored task's failure that its reason's status would blame on the wrong side. */
export function statusOfFailedTask(error: unknown): number | undefined {
  // What was too large is something that the agent made.
  if (hasReason(error, "TOO_LARGE")) return 502;
  // The handler has refused this input, and clients and proxies would send it again after a 502.
  return hasReason(error, "HANDLER_FAILED") && !error.retryable && !error.cause ? 422 : undefined;
}

export const problemType = "application/problem+json";

/** A handler's stack is left out: it names the agent's files. */
export function errorData(error: ReachError): Record<string, unknown> {
  const { reason, message, retryable, taskId, code, details, cause } = error;
  return {
    reason,
    message,
    retryable,
    taskId,
    code,
    details,
    cause: cause instanceof ReachError ? errorData(cause) : undefined,
  };
}

/** The one form of every failure: RFC 9457, with the members of the mesh's error. */
export function problemData(
  error: ReachError,
  status: number = statuses[error.reason] ?? 500,
): { status: number } & Record<string, unknown> {
  const { message, ...rest } = errorData(error);
  return { title: STATUS_CODES[status], status, detail: message, ...rest };
}

export function problem(error: ReachError, status?: number, headers: Record<string, string> = {}): Response {
  const data = problemData(error, status);
  return Response.json(data, { status: data.status, headers: { ...problemHeaders(error, data.status), ...headers } });
}

export function problemHeaders({ retryable }: ReachError, status: number): Record<string, string> {
  return {
    "content-type": problemType,
    ...(retryable && [429, 503].includes(status) && { "retry-after": "1" }),
    ...(status === 401 && { "www-authenticate": "Bearer" }),
  };
}

/** What a client may be told of anything that was thrown. The mesh's own trouble names its addresses, so it is only logged. */
export function disclosed(error: unknown, log: { warn(message: string): void }): ReachError {
  if (error instanceof ReachError && !["UNAVAILABLE", "INTERNAL"].includes(error.reason)) return error;
  log.warn(messageOf(error));
  const taskId = error instanceof ReachError ? error.taskId : undefined;
  if (!hasReason(error, "UNAVAILABLE"))
    return new ReachError("INTERNAL", "the gateway failed; its log says why", { taskId });
  const advice = taskId ? `task ${taskId} may be stored all the same` : "send the request again";
  return new ReachError("UNAVAILABLE", `the gateway cannot use the mesh just now; ${advice}`, { taskId });
}
