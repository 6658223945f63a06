import { defaultLimits } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { readLimits } from "./settings.ts";

test("a limit comes from its override, its variable or its default", () => {
  const limits = readLimits(
    { REACH_MAX_HOPS: " 3\r", REACH_LEASE_MS: "20000", REACH_ID_RETENTION_MS: "" },
    { leaseMs: 30_000 },
  );
  expect(limits).toEqual({ ...defaultLimits, maxHops: 3, leaseMs: 30_000 });
});

test.each([
  [{ REACH_LEASE_MS: "15s" }, 'REACH_LEASE_MS is "15s"; give a whole number'],
  [{ REACH_MAX_ATTEMPTS: "101" }, "from 1 to 100"],
  [{ REACH_HEARTBEAT_MS: "10000" }, "REACH_LEASE_MS (15000) must be more than REACH_HEARTBEAT_MS (10000) plus"],
  [{ REACH_MAX_REST_MS: "4000" }, "REACH_HEARTBEAT_MS (5000) must not pass REACH_MAX_REST_MS (4000)"],
  [{ REACH_MAX_REST_MS: "2147483647" }, "REACH_LEASE_MS (15000) plus REACH_MAX_REST_MS (2147483647) must not pass"],
  [{ REACH_BACKOFF_MS: "60000" }, "must not pass REACH_MAX_BACKOFF_MS"],
])("%o is refused by name", (env, message) => {
  expect(() => readLimits(env)).toThrow(message);
});
