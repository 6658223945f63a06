// A backlog, one agent that works through it, and one that fails at once and so always has a free slot.
import { setTimeout as sleep } from "node:timers/promises";
import { medianAndWorst, startStage } from "./stage.mjs";
import { unlessHandlerFailed } from "./success.mjs";

const tasks = 1000;

export async function measureFailFast(atEnd, options) {
  const { trial, forEachSeed } = await startStage("fail_fast", atEnd, options);
  const figures = [];
  for (const strategy of options.strategies) {
    const shares = await forEachSeed(2, async (seed) => {
      let attracted = 0;
      const good = { name: "good", handler: () => sleep(20) };
      const failing = {
        name: "failing",
        handler() {
          attracted++;
          throw new Error("broken");
        },
      };
      await trial(strategy, seed, [good, failing], (call) =>
        Promise.all(Array.from({ length: tasks }, (_, n) => call(n, { maxAttempts: 1 }).catch(unlessHandlerFailed))),
      );
      return (100 * attracted) / tasks;
    });
    const bound = strategy === "adaptive" && { atMost: 10 };
    figures.push(...medianAndWorst(`${strategy}: % to the failing agent`, shares, Math.max, bound));
  }
  return figures;
}
