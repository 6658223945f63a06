import type { Rule } from "../rule.ts";

/** The newest version, then the least busy for its size. Equals take turns. */
export const leastActive: Rule = {
  compare: (a, b) =>
    (a.offering.version === b.offering.version ? 0 : b.offering.semver.compare(a.offering.semver)) ||
    a.load.active / a.load.concurrency - b.load.active / b.load.concurrency ||
    a.load.lastChosen - b.load.lastChosen,
};
