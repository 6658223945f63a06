import { expect, test } from "vitest";
import { expiryOf, nextRound } from "./times.ts";
import { verdictOn } from "./verdict.ts";

const attempt = (outcome, startedAt = 0, more = {}) => ({ outcome, startedAt, agentVersion: "1.0.0", ...more });
const ended = (state, attempts, endedAt = 2000) => {
  const error = { reason: "TIMED_OUT", message: "" };
  return { state, attempts, endedAt, error, timeoutMs: 1000, deadline: 2000, probe: { agentVersion: "1.0.0" } };
};

test.each([
  ["used its whole timeout", ended("timed_out", [attempt("timed_out")], 1000), false],
  ["was parked for all its time", ended("timed_out", [attempt("parked")]), false],
  ["got its slot just before the deadline", ended("timed_out", [attempt("timed_out", 1900)]), undefined],
  ["was never accepted", ended("timed_out", [attempt("timed_out", 0, { unstarted: true })]), undefined],
  ["was declined", ended("timed_out", [attempt("declined")]), undefined],
  ["was put off", ended("timed_out", [attempt("deferred")]), undefined],
  ["was lost", ended("failed", [attempt("lost")], 500), undefined],
  ["was canceled while parked", ended("canceled", [attempt("parked")], 1500), undefined],
  ["failed at another version", ended("failed", [attempt("failed", 0, { agentVersion: "2.0.0" })], 5), undefined],
])("a task that %s", (_how, record, passed) => {
  expect(verdictOn(record, { checks: [] }, "null")?.passed).toBe(passed);
});

test("missed rounds are passed over in step, and a result outlasts three rounds of an uneven schedule", () => {
  expect(nextRound({ timing: { everyMs: 1000 } }, 250, 9300)).toBe(10_250);
  const weekdays = { timing: { cron: "0 9 * * MON-FRI", timeZone: "UTC" }, timeoutMs: 30_000 };
  const thursday = Date.parse("2025-01-02T09:00:00Z");
  expect(new Date(expiryOf(weekdays, thursday, thursday + 5)).toISOString()).toBe("2025-01-07T09:01:00.000Z");
});
