// Two agents that succeed 95% and 50% of the time, either able to carry the load, and that then swap.
import { setTimeout as sleep } from "node:timers/promises";
import { draw, medianAndWorst, startStage } from "./stage.mjs";

const beforeSwap = 2000;
const afterSwap = { from: 300, to: 600 };
const inFlight = 8;

export async function measureSuccess(atEnd, options) {
  const { trial, forEachSeed } = await startStage("success", atEnd, options);
  const figures = [];
  for (const strategy of options.strategies) {
    const results = await forEachSeed(2, async (seed) => {
      const firstAttempts = [];
      const agent = (name, rates) => ({
        name,
        concurrency: 2 * inFlight,
        async handler({ n }, { attempt }) {
          await sleep(2);
          const succeeds = draw(seed, n, attempt, name) < rates[Number(n >= beforeSwap)];
          if (attempt === 1) firstAttempts[n] = succeeds;
          if (!succeeds) throw new Error("no luck");
        },
      });
      await trial(strategy, seed, [agent("a", [0.95, 0.5]), agent("b", [0.5, 0.95])], async (call) => {
        let next = 0;
        const lane = async () => {
          while (next < beforeSwap + afterSwap.to) await call(next++).catch(unlessHandlerFailed);
        };
        await Promise.all(Array.from({ length: inFlight }, lane));
      });
      const rate = (from, to) => (100 * firstAttempts.slice(from, to).filter(Boolean).length) / (to - from);
      return [rate(0, beforeSwap), rate(beforeSwap + afterSwap.from, beforeSwap + afterSwap.to)];
    });
    const bound = (atLeast) => strategy === "adaptive" && { atLeast };
    figures.push(
      ...medianAndWorst(
        `${strategy}: % at first attempt`,
        results.map(([before]) => before),
        Math.min,
        bound(90),
      ),
      ...medianAndWorst(
        `${strategy}: % after the swap`,
        results.map(([, after]) => after),
        Math.min,
        bound(85),
      ),
    );
  }
  return figures;
}

export function unlessHandlerFailed(error) {
  if (error.reason !== "HANDLER_FAILED") throw error;
}
