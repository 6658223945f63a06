import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { RedisClock, StoreClock } from "./redis-clock.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

function clockAt(time) {
  const clock = new RedisClock();
  clock.observe(time, performance.now(), performance.now());
  return clock;
}

test("runs on between replies, and a slow reply does not move it", () => {
  const clock = clockAt(5_000);
  vi.advanceTimersByTime(900);
  clock.observe(5_001, 0, 900);
  expect(clock.estimate()).toBe(5_900);
});

test("follows the server forwards, and waits for it if it is set back", () => {
  const server = clockAt(5_000);
  const clock = new StoreClock(() => server);
  server.observe(9_000, 0, 0);
  expect(clock.now()).toBe(9_000);
  server.observe(7_000, 0, 0);
  expect([clock.now(), server.estimate(), clock.shiftOf(server)]).toEqual([9_000, 7_001, 1_999]);
});

test("runs on through a failover, and waits for a successor that is behind", () => {
  let leading = clockAt(5_000);
  const clock = new StoreClock(() => leading);
  expect(clock.now()).toBe(5_000);
  leading = undefined;
  vi.advanceTimersByTime(1_000);
  leading = clockAt(4_000);
  expect([clock.now(), clock.shiftOf(leading)]).toEqual([6_000, 2_000]);
  vi.advanceTimersByTime(2_500);
  expect([clock.now(), clock.shiftOf(leading)]).toEqual([6_500, 0]);
});

test("shifts only a clock that disagrees, and by no more for the times that commits have shown", () => {
  const leading = clockAt(5_000);
  const clock = new StoreClock(() => leading);
  clock.show(5_020);
  expect(clock.now()).toBe(5_020);
  expect([4_000, 4_990, 5_020, 6_000].map((time) => clock.shiftOf(clockAt(time)))).toEqual([1_000, 0, 0, -1_000]);
});
