import { setImmediate } from "node:timers/promises";

const turnMs = 5;

/** As `map`, but other work gets the event loop every few milliseconds. */
export async function mapInTurns<Item, Result>(items: Iterable<Item>, work: (item: Item) => Result): Promise<Result[]> {
  const results: Result[] = [];
  let turnEnd = performance.now() + turnMs;
  for (const item of items) {
    results.push(work(item));
    if (performance.now() < turnEnd) continue;
    await setImmediate();
    turnEnd = performance.now() + turnMs;
  }
  return results;
}
