import { retryAfterOf } from "@agent-reach/protocol";
import { APICallError, RetryError } from "ai";
import { RetryAfterError } from "../agent/failure.ts";

/** If it is a provider's 429, which may have outlasted the AI SDK's own retries. */
export function rateLimitOf(thrown: unknown): RetryAfterError | undefined {
  const error = RetryError.isInstance(thrown) ? thrown.lastError : thrown;
  if (!APICallError.isInstance(error) || error.statusCode !== 429) return undefined;
  // OpenAI's 429 for an empty account, which no wait will fill.
  if (error.responseBody?.includes('"insufficient_quota"')) return undefined;
  return new RetryAfterError({
    afterMs: retryAfterOf(error.responseHeaders ?? {}) ?? 0,
    message: `the model's provider answered 429: ${error.message}`,
    cause: thrown,
  });
}
