import { maxErrorBytes, ReachError } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { failureOfThrown, PermanentError, RetryAfterError } from "./failure.ts";

test.each([
  [new TypeError(""), "TypeError"],
  ["just text", "just text"],
  [undefined, "undefined"],
  [{ status: 429 }, "{ status: 429 }"],
  [Object.create(null), "[Object: null prototype] {}"],
  [new ReachError("UNAVAILABLE", "no hub"), "no hub"],
])("throwing %o is a failure to retry", (thrown, message) => {
  expect(failureOfThrown(thrown)).toMatchObject({ reason: "HANDLER_FAILED", retryable: true, message });
});

test("a misuse of the SDK or of the context is not retried, but a lost race is", () => {
  const retried = (reason) => failureOfThrown(new ReachError(reason, "refused")).retryable;
  expect(["INVALID_ARGUMENT", "NOT_FOUND", "PERMISSION_DENIED", "REJECTED"].filter(retried)).toEqual([]);
  expect(retried("VERSION_CONFLICT")).toBe(true);
});

test("a message is cut between characters", () => {
  expect(failureOfThrown(new Error(`a${"😀".repeat(5_000)}`)).message).toMatch(/^a😀{2000,2047}\.\.\. \(cut: /u);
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
