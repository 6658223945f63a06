import { defaultLimits } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { restFor } from "./rest.ts";

test("a rest grows with the fleet up to its cap, and there is none in a small fleet or soon after work", () => {
  const rests = [1, 100, 101, 500, 900, 10_000].map((size) => restFor(60_000, size, defaultLimits));
  expect(rests).toEqual([0, 0, 10_000, 25_000, 45_000, 45_000]);
  expect(restFor(59_999, 10_000, defaultLimits)).toBe(0);
  expect(restFor(60_000, 10_000, { ...defaultLimits, maxRestMs: defaultLimits.heartbeatMs })).toBe(0);
});
