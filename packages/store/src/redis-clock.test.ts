import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { RedisClock } from "./redis-clock.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

test("runs on between replies, and a slow reply does not move it", () => {
  const clock = new RedisClock();
  clock.observe(5_000, 0, 0);
  vi.advanceTimersByTime(900);
  clock.observe(5_001, 0, 900);
  expect(clock.now()).toBe(5_900);
});

test("follows the server forwards, and waits for it if it is set back", () => {
  const clock = new RedisClock();
  clock.observe(5_000, 0, 0);
  clock.observe(9_000, 0, 0);
  expect(clock.now()).toBe(9_000);
  clock.observe(7_000, 0, 0);
  expect([clock.now(), clock.estimate()]).toEqual([9_000, 7_001]);
});
