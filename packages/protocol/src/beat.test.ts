import { expect, test } from "vitest";
import { onBeat } from "./beat.ts";

test("waits of whole seconds reach the beat and keep to it, and none is cut by over a quarter of a second", () => {
  const ends: number[] = [];
  for (let now = 900; ends.length < 6; ends.push(now)) now += onBeat(1000, now);
  expect(ends).toEqual([1650, 2400, 3150, 4000, 5000, 6000]);
  expect(onBeat(60_000, 7100)).toBe(59_900);
});

test("a timer that fires a little early or late is on the next beat", () => {
  expect([2999.5, 3000, 3012].map((now) => Math.floor(now + onBeat(1000, now)))).toEqual([4000, 4000, 4000]);
});

test("other waits are left as they are", () => {
  expect([0, 50, 500, 2500].map((ms) => onBeat(ms, 123))).toEqual([0, 50, 500, 2500]);
});
