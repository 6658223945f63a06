// What routers, which count, and the context hub, which keeps the sums, must agree on.
import { ReachError } from "./errors.ts";

/** Stands for a capability that nobody has registered, and for any name past a limit. */
export const otherName = "reach.other";

/** For a name by which things are counted. What had this one would be summed with all that it stands for. */
export function checkNotOther(what: string, name: string): void {
  if (name !== otherName) return;
  const rule = "which totals and metrics use for the names past their limits";
  throw new ReachError("INVALID_ARGUMENT", `${what} is "${otherName}", ${rule}; choose another`);
}

/** The plain sums of a row of totals. */
export const totalNames = [
  "submitted",
  "found",
  "unfound",
  "succeeded",
  "failed",
  "timedOut",
  "canceled",
  "attempts",
  "failedAttempts",
  "retries",
  "inputTokens",
  "outputTokens",
  "cost",
  "contextHits",
  "contextMisses",
] as const;

export type TotalName = (typeof totalNames)[number];

const seconds = (count: number): number => count * 1000;
const minutes = (count: number): number => count * 60_000;

/**
 * The inclusive upper bounds of a histogram's buckets, after which one more takes the rest. They are the round numbers
 * that thresholds are set to, and from 2 ms each is at most 1.5 times the last. The hub's table has a column for each.
 */
export const bucketBoundsMs: readonly number[] = [
  ...[1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 40, 50, 75, 100, 150, 200, 250, 300, 400, 500, 750],
  ...[1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10, 15, 20, 30, 45].map(seconds),
  ...[1, 1.5, 2, 3, 4, 5, 7.5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360].map(minutes),
];

export const bucketCount = bucketBoundsMs.length + 1;

export function bucketOf(ms: number): number {
  let bucket = 0;
  while (bucket < bucketBoundsMs.length && ms > (bucketBoundsMs[bucket] as number)) bucket++;
  return bucket;
}

/** As Prometheus estimates it: evenly within a bucket, and no higher than the last bound. Undefined with no samples. */
export function quantileOf(counts: readonly number[], share: number): number | undefined {
  let rank = share * counts.reduce((sum, count) => sum + count, 0);
  for (const [bucket, count] of counts.entries()) {
    if (count > 0 && rank <= count) {
      const lower = bucketBoundsMs[bucket - 1] ?? 0;
      return lower + (((bucketBoundsMs[bucket] ?? lower) - lower) * rank) / count;
    }
    rank -= count;
  }
  return undefined;
}
