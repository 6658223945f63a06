// What counts as a leak in a process.
import { setTimeout as sleep } from "node:timers/promises";
import { holdingsOf } from "../support/memory.mjs";

/** What a process may gain without one: compiled code, and connections that a pool keeps for a while. */
const noise = { heapMb: 4, timers: 40, listeners: 100 };
const maxLooks = 5;

const grown = (earlier, later) => Object.keys(noise).filter((what) => later[what] > earlier[what] + noise[what]);

/** A look can catch a burst of upkeep under way, so one that shows growth over `earlier` is repeated. A leak stays. */
export async function steadyHoldingsOf(child, earlier) {
  let holdings = await holdingsOf(child);
  for (let looks = 1; earlier && looks < maxLooks && grown(earlier, holdings).length > 0; looks++) {
    await sleep(700);
    holdings = await holdingsOf(child);
  }
  return holdings;
}

/** A sentence for each thing that grew between two samples, which give each process's holdings by its name. */
export function growthBetween(earlier, later, during) {
  return Object.keys(later).flatMap((name) =>
    grown(earlier[name], later[name]).map(
      (what) => `${name}: ${what} grew from ${earlier[name][what]} to ${later[name][what]} ${during}`,
    ),
  );
}
