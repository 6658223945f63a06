import { defaultLimits } from "@agent-reach/protocol";
import fc from "fast-check";
import { expect, test } from "vitest";
import { day, planOf, resolutionsOf } from "./resolutions.ts";

const lengths = fc.double({ min: 0, max: 10.5, noNaN: true }).map((power) => Math.round(10 ** power));
const cases = fc.record({
  totalsStepMs: fc.constantFrom(100, 7500, 10_000, 60_000),
  now: fc.integer({ min: 1.8e12, max: 1.9e12 }),
  spanMs: lengths,
  agoMs: fc.oneof(fc.constant(0), lengths),
  byTime: fc.boolean(),
});

test("a plan's pieces tile its span with rows that are still kept, in at most 360 steps", () => {
  const property = fc.property(cases, ({ totalsStepMs, now, spanMs, agoMs, byTime }) => {
    const resolutions = resolutionsOf({ ...defaultLimits, totalsStepMs });
    const asked = { since: now - agoMs - spanMs, until: now - agoMs, byTime };
    const { since, until, stepMs, pieces } = planOf(resolutions, asked, now);
    expect(since <= asked.since && asked.until <= until && until <= now).toBe(true);
    expect((until - since) / stepMs).toBeLessThanOrEqual(360);
    let reached = since;
    for (const { resolution, from, to } of pieces) {
      const { widthMs, keptMs } = resolution;
      expect([from, from % widthMs, to % widthMs, byTime ? stepMs % widthMs : 0]).toEqual([reached, 0, 0, 0]);
      if (keptMs < 30 * day) expect(now - from).toBeLessThanOrEqual(keptMs + widthMs);
      reached = to;
    }
    expect(Math.min(reached, now)).toBe(until);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
