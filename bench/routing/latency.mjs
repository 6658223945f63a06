// Four agents, of which one is ten times slower, and tasks that arrive at random at a quarter of their capacity.
import { setTimeout as sleep } from "node:timers/promises";
import { percentile } from "../statistics.mjs";
import { draw, medianAndWorst, startStage } from "./stage.mjs";

const tasks = 1000;
const concurrency = 5;
const meansMs = { a: 25, b: 25, c: 25, slow: 250 };
const capacityPerMs = Object.values(meansMs).reduce((sum, ms) => sum + concurrency / ms, 0);

export async function measureLatency(atEnd, options) {
  const { trial, forEachSeed } = await startStage("latency", atEnd, options);

  function p95Of(strategy, seed) {
    const agents = Object.entries(meansMs).map(([name, meanMs]) => ({
      name,
      concurrency,
      handler: ({ n }) => sleep(meanMs * (0.5 + draw(seed, n, "size"))),
    }));
    return trial(strategy, seed, agents, async (call) => {
      const started = performance.now();
      let due = 0;
      const latencies = Array.from({ length: tasks }, async (_, n) => {
        due -= Math.log(1 - draw(seed, n, "arrival")) / (capacityPerMs / 4);
        // From when it was due, so that a caller that falls behind hides nothing.
        const dueAt = started + due;
        await sleep(due);
        await call(n);
        return performance.now() - dueAt;
      });
      return percentile(await Promise.all(latencies), 95);
    });
  }

  // A cold mesh falls behind, which would count against whichever strategy went first.
  for (const strategy of ["least_active", "random"]) await p95Of(strategy, 0);
  const random = await forEachSeed(2, (seed) => p95Of("random", seed));
  const figures = medianAndWorst("random: p95, ms", random, Math.max);
  for (const strategy of options.strategies.filter((name) => name !== "random")) {
    const ratios = await forEachSeed(2, async (seed) => (await p95Of(strategy, seed)) / random[seed - 1]);
    figures.push(
      ...medianAndWorst(`${strategy}: p95 over random's`, ratios, Math.max, strategy === "adaptive" && { atMost: 0.5 }),
    );
  }
  return figures;
}
