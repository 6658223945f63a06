import { APICallError, RetryError } from "ai";
import { RetryAfterError } from "../agent/failure.ts";

const maxWaitSeconds = 3600;

/** If it is a provider's 429, which may have outlasted the AI SDK's own retries. */
export function retryAfterOf(thrown: unknown): RetryAfterError | undefined {
  const error = RetryError.isInstance(thrown) ? thrown.lastError : thrown;
  if (!APICallError.isInstance(error) || error.statusCode !== 429) return undefined;
  // OpenAI's 429 for an empty account, which no wait will fill.
  if (error.responseBody?.includes('"insufficient_quota"')) return undefined;
  const seconds = Number(error.responseHeaders?.["retry-after"]);
  return new RetryAfterError({
    afterMs: seconds > 0 ? Math.ceil(1000 * Math.min(seconds, maxWaitSeconds)) : 0,
    message: `the model's provider answered 429: ${error.message}`,
    cause: thrown,
  });
}
