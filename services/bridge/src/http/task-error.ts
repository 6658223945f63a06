import { PermanentError, ReachError, RetryAfterError } from "@agent-reach/sdk";
import { HttpFailure } from "./failure.ts";

/** What a handler throws for a failed request, so that the mesh retries exactly what is safe and worth it. */
export function taskErrorOf(error: unknown, idempotent: boolean): unknown {
  if (!(error instanceof HttpFailure)) return error;
  const { code, message, outcome, passing } = error;
  const details = { ...error.details, outcome };
  if (!passing) return new PermanentError(message, { code, details });
  if (idempotent || outcome === "unsent") {
    if (details.retryAfterMs !== undefined) return new RetryAfterError({ afterMs: details.retryAfterMs, message });
    return new ReachError("UNAVAILABLE", message, { code, details });
  }
  const notRepeated = 'it is not sent again, since the action is not "idempotent"';
  if (outcome !== "unknown") return new PermanentError(`${message}; ${notRepeated}`, { code, details });
  const doubt = `${message}; the request may or may not have taken effect, and ${notRepeated}`;
  if (details.status !== undefined && details.status >= 500) return new PermanentError(doubt, { code, details });
  return new PermanentError(doubt, { code: "OUTCOME_UNKNOWN", details: { ...details, fault: code } });
}
