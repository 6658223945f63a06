import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { mishapsOf } from "./faults.ts";
import { hazards } from "./plan.ts";
import { reportOf } from "./report.ts";
import { simulate } from "./simulate.ts";

const defaultSeeds = "1-20";
/** These rules need a seed with routing and no faults, which few are, so scenarios make sure that they are at work. */
const leftToScenarios = /canary|^a session |^a preference /;
const { SEED, TRACE } = process.env;

function seedsOf(range: string): number[] {
  const [, first, last = first] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(range.trim()) ?? [];
  const length = Number(last) - Number(first) + 1;
  if (length > 0 && length <= 100_000) return Array.from({ length }, (_, index) => Number(first) + index);
  throw new Error(`SEED is "${range}"; give a whole number such as 7, or a range of up to 100,000 such as 100-2000`);
}

/** Above 0 for each fault that has struck, and each rule that has been checked, in any seed so far. */
const counts = new Map<string, number>();
/** Of the seeds that kept every rule, since runs that die at the start are alike too. */
const digests = new Map<number, string>();

test.for(seedsOf(SEED || defaultSeeds))("seed %i keeps every rule", async (seed) => {
  const scene = await simulate(seed);
  const { world, witness } = scene;
  if (TRACE) writeFileSync(TRACE, `${world.trace.join("\n")}\n`);
  for (const what of [...Object.keys({ ...hazards, ...mishapsOf(scene) }), ...world.counts.keys()]) {
    counts.set(what, counts.get(what) || (world.counts.get(what) ?? 0));
  }
  const figures = `${witness.tasks.size} tasks, ${world.steps} steps, ${(world.now / 1000).toFixed()} s`;
  const verdict = world.violation ? `; it broke "${world.violation.rule}": ${world.violation.detail}` : "";
  // At once, since a long hunt may be stopped before the runner reports.
  process.stdout.write(`seed ${seed}: ${figures}, digest ${world.digest}${verdict}\n`);
  const replay = `replay it with: SEED=${seed} TRACE=trace.txt npm run simulate`;
  if (world.violation) expect.fail(`seed ${seed} ${reportOf(scene)}\n${replay}`);
  digests.set(seed, world.digest);
});

test.skipIf(SEED)("the default seeds meet every fault, and put every rule to work", () => {
  expect(counts.size).toBeGreaterThan(0);
  expect([...counts.keys()].filter((what) => !counts.get(what) && !leftToScenarios.test(what))).toEqual([]);
});

test.skipIf(SEED)("the same seed gives the same run, and another seed another", async () => {
  expect(new Set(digests.values()).size).toBe(seedsOf(defaultSeeds).length);
  expect((await simulate(2)).world.digest).toBe(digests.get(2));
});
