import { setImmediate } from "node:timers/promises";

const turnMs = 5;
/** Reading the clock costs more than most items do. */
const itemsPerLook = 4;

/** As `map`, but other work gets the event loop every few milliseconds. */
export async function mapInTurns<Item, Result>(items: Iterable<Item>, work: (item: Item) => Result): Promise<Result[]> {
  const results: Result[] = [];
  let turnEnd = performance.now() + turnMs;
  for (const item of items) {
    if (results.push(work(item)) % itemsPerLook !== 0 || performance.now() < turnEnd) continue;
    await setImmediate();
    turnEnd = performance.now() + turnMs;
  }
  return results;
}
