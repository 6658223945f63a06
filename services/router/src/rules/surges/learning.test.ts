import { describe, expect, test } from "vitest";
import { defaultThreshold, observe, release, trustedWindows } from "./learning.ts";

const [hour, day] = [60, 24 * 60];

/** A caller whose calls are committed in four parts a window, and vary by half about their rate. */
function callerOf(seed: number) {
  let state = seed;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  return {
    profile: undefined,
    now: 1000,
    random,
    /** Gives the windows, counted from its start, in which it was found in excess. */
    run(windows: number, rateAt: (window: number) => number) {
      const found = new Set<number>();
      for (let window = 0; window < windows; window++, this.now++) {
        const rate = rateAt(window) * (0.75 + random() / 2);
        for (const part of [0.2, 0.45, 0.7, 0.95]) {
          const calls = Math.floor(rate / 4 + random());
          if (calls === 0) continue;
          const { profile, excess } = observe(this.profile, calls, this.now + part, defaultThreshold);
          this.profile = profile;
          if (excess) found.add(window);
        }
      }
      return [...found];
    },
  };
}

describe.each([1, 20_260_301, 987_654_321])("with the seed %i", (seed) => {
  const daily = (window) =>
    window % (7 * day) < 5 * day && window % day >= 9 * hour && window % day < 18 * hour ? 300 : 2;

  test.each([
    ["steady", () => 40, 40],
    ["bursty", (window) => (window % 47 === 0 ? 900 : 0), 900],
    ["daily, with nights and weekends", (window) => daily(window + 9 * hour), 300],
    ["growing twofold each day", (window) => 5 * 2 ** (window / day), 5 * 2 ** 10],
    ["idle for days", (window) => (window < hour ? 60 : 0), 60],
  ])("a caller that is %s raises nothing until it passes ten times its rate", (_, rateAt, usual) => {
    const caller = callerOf(seed);
    expect(caller.run(10 * day, rateAt)).toEqual([]);
    expect(caller.run(1, () => 15 * usual)).toEqual([0]);
    caller.now += 5;
    expect(caller.run(1, () => 4 * usual)).toEqual([]);
  });

  test("a new caller is not judged, nor a rare one for a few calls", () => {
    expect(callerOf(seed).run(hour, (window) => (window === 0 ? 4 : 5000))).toEqual([]);
    const rare = callerOf(seed);
    expect(rare.run(10 * day, (window) => (window % day === 0 ? 2 : 0))).toEqual([]);
    expect(rare.run(1, () => 35)).toEqual([]);
    rare.now += day;
    expect(rare.run(1, () => 500)).toEqual([0]);
  });

  test("a surge teaches nothing, however long it lasts", () => {
    const caller = callerOf(seed);
    caller.run(hour, () => 20);
    expect(caller.run(day, () => 400)).toHaveLength(day);
    expect(caller.profile.squares / caller.profile.sum).toBeLessThan(25);
  });

  test("a released caller may go on at its new rate, and is judged by its old one if it returns to that", () => {
    for (const [after, again] of [
      [3000, []],
      [20, [0]],
    ]) {
      const caller = callerOf(seed);
      caller.run(7 * day, () => 20);
      expect(caller.run(3, () => 3000)).toHaveLength(3);
      caller.profile = release(caller.profile, caller.now);
      expect(caller.run(4 * trustedWindows, () => after)).toEqual([]);
      expect(caller.run(1, () => 3000)).toEqual(again);
    }
  });
});

test("the limit is exact, and holds across the edge of a window and for a replica whose clock is behind", () => {
  let profile: ReturnType<typeof observe>["profile"] | undefined;
  for (let window = 0; window < 10; window++) profile = observe(profile, 10, window, defaultThreshold).profile;
  const at = (calls, now, from = profile) => observe(from, calls, now, defaultThreshold);
  expect([at(100, 20).excess, at(101, 20).excess]).toEqual([undefined, { calls: 101, usualCalls: 10 }]);
  expect(at(60, 21, at(60, 20.9).profile).excess?.calls).toBe(120);
  expect(at(60, 20.9, at(60, 21).profile).excess?.calls).toBe(120);
});
