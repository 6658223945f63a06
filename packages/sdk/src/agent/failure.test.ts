import { maxErrorBytes, ReachError } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { failureOfThrown, PermanentError, RetryAfterError } from "./failure.ts";

test.each([
  [new TypeError(""), "TypeError"],
  ["just text", "just text"],
  [undefined, "undefined"],
  [{ status: 429 }, "{ status: 429 }"],
  [Object.create(null), "[Object: null prototype] {}"],
  [new ReachError("NOT_FOUND", "no entry"), "no entry"],
])("throwing %o is a failure to retry", (thrown, message) => {
  expect(failureOfThrown(thrown)).toMatchObject({ reason: "HANDLER_FAILED", retryable: true, message });
});

test("a misuse of the SDK, as of task.usage, is not retried", () => {
  expect(failureOfThrown(new ReachError("INVALID_ARGUMENT", "no such option")).retryable).toBe(false);
});

test("a message is cut between characters", () => {
  expect(failureOfThrown(new Error(`a${"😀".repeat(5_000)}`)).message).toBe(`a${"😀".repeat(maxErrorBytes / 4 - 1)}`);
});

test.each([[1n], ["x".repeat(maxErrorBytes)]])("details that cannot travel are left out (%#)", (details) => {
  const failure = failureOfThrown(new PermanentError("no", { code: 404, details }));
  expect(failure).toEqual({ reason: "HANDLER_FAILED", message: "no", retryable: false, code: "404" });
});

test("a chain of causes that loops comes to an end", () => {
  const error = new ReachError("TIMED_OUT", "round");
  error.cause = error;
  expect(JSON.stringify(failureOfThrown(error)).match(/TIMED_OUT/g)).toHaveLength(16);
});

test.each([{ afterMs: Number(undefined) }, { afterMs: "30" }, {}, "slow down"])(
  "a RetryAfterError refuses %o",
  (options) => {
    expect(() => new RetryAfterError(options)).toThrow(/of RetryAfterError must be/);
  },
);
