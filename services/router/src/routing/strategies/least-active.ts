import { busyness, type Candidate } from "../candidate.ts";
import type { Strategy } from "./strategy.ts";

/** Negative if `a` is the better: the newest version, then the least busy for its size. Equals take turns. */
export const byVersionAndLoad = (a: Candidate, b: Candidate): number =>
  (a.offering.version === b.offering.version ? 0 : b.offering.semver.compare(a.offering.semver)) ||
  busyness(a) - busyness(b) ||
  a.load.lastChosen - b.load.lastChosen;

/** It is the order that breaks every strategy's ties, and so needs none of its own. */
export const leastActive: Strategy = () => ({
  score: busyness,
  note: ({ load }) => `${load.active} of ${load.concurrency} slots in use`,
});
