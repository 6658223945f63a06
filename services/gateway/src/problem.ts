import { STATUS_CODES } from "node:http";
import { messageOf, ReachError, type Reason } from "@agent-reach/protocol";
import type { Log } from "@agent-reach/service-kit";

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
export function problem(
  error: ReachError,
  status: number = statuses[error.reason] ?? 500,
  headers: Record<string, string> = {},
): Response {
  const { message, ...rest } = errorData(error);
  return Response.json(
    { title: STATUS_CODES[status], status, detail: message, ...rest },
    {
      status,
      headers: {
        "content-type": problemType,
        ...(error.retryable && { "retry-after": "1" }),
        ...(status === 401 && { "www-authenticate": "Bearer" }),
        ...headers,
      },
    },
  );
}

/** What a client may be told of anything that was thrown. The mesh's own trouble names its addresses, so it is only logged. */
export function disclosed(error: unknown, log: Pick<Log, "warn">): ReachError {
  if (error instanceof ReachError && (error.taskId || !["UNAVAILABLE", "INTERNAL"].includes(error.reason)))
    return error;
  log.warn(messageOf(error));
  return error instanceof ReachError && error.reason === "UNAVAILABLE"
    ? new ReachError("UNAVAILABLE", "the gateway cannot use the mesh just now; send the request again")
    : new ReachError("INTERNAL", "the gateway failed; its log says why");
}
