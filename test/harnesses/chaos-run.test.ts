import { expect, test } from "vitest";
import { faultKindsOf } from "../chaos/faults/schedule.mjs";
import { layoutOf } from "../chaos/layout.mjs";
import { startChaos } from "../chaos/start-chaos.ts";

test("under every kind of fault, no task is lost or stuck, and no rule is broken", async () => {
  const run = startChaos("--seconds 40 --seed 1 --rate 300 --json");
  expect((await run.exited).code, run.output()).toBe(0);
  const summary = run.summary();
  expect(summary).toMatchObject({ lost: 0, stuck: 0, violations: 0, seed: 1 });
  expect(Object.keys(summary.faultsByKind)).toEqual(
    faultKindsOf(layoutOf())
      .map(({ kind }) => kind)
      .sort(),
  );
  expect(summary.tasks).toBeGreaterThan(500);
  for (const reached of ["trees", "recordedSteps", "parkings"]) expect(summary[reached], reached).toBeGreaterThan(0);
  expect(run.leftovers()).toEqual([]);
});

test("no caller notices a rolling restart of every service", async () => {
  const run = startChaos("--rolling --seconds 1 --seed 1 --rate 200 --json");
  expect((await run.exited).code, run.output()).toBe(0);
  const summary = run.summary();
  expect(summary).toMatchObject({ lost: 0, stuck: 0, violations: 0, streamsWithGaps: 0, unacknowledged: 0 });
  expect(summary.restartsByService).toEqual({ registry: 2, hub: 2, router: 2, orchestrator: 2, bridge: 2, gateway: 2 });
  expect(summary.streams).toBeGreaterThan(0);
});

test.each(["sentinel", "cluster"])("a failover of each store loses nothing, with Redis as a %s", async (stores) => {
  const run = startChaos(`--stores ${stores} --seconds 60 --seed 1 --rate 100 --json`);
  expect((await run.exited).code, run.output()).toBe(0);
  const summary = run.summary();
  expect(summary).toMatchObject({ lost: 0, stuck: 0, violations: 0 });
  expect(Object.keys(summary.faultsByKind).filter((kind) => kind.startsWith("failover"))).toHaveLength(6);
  expect(summary.notices).toBeGreaterThan(0);
  expect(run.leftovers()).toEqual([]);
});
