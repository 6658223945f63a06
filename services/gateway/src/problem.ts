import { STATUS_CODES } from "node:http";
import type { ReachError, Reason } from "@agent-reach/protocol";

const statuses: Partial<Record<Reason, number>> = {
  INVALID_ARGUMENT: 400,
  NOT_FOUND: 404,
  IDEMPOTENCY_CONFLICT: 409,
  CANCELED: 410,
  TOO_LARGE: 413,
  INVALID_INPUT: 422,
  UNAVAILABLE: 503,
};

/** The one form of every failure: RFC 9457, with the mesh's `reason` and `retryable`. */
export function problem(
  { reason, message, retryable }: ReachError,
  status: number = statuses[reason] ?? 500,
  headers: Record<string, string> = {},
): Response {
  return Response.json(
    { title: STATUS_CODES[status], status, detail: message, reason, retryable },
    {
      status,
      headers: { "content-type": "application/problem+json", ...(retryable && { "retry-after": "1" }), ...headers },
    },
  );
}
