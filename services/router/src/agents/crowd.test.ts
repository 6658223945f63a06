import { expect, test } from "vitest";
import { Crowd } from "./crowd.ts";

/** Gives the seconds in which nobody may be given up, for so many arrivals in each. */
function sparedSeconds(arrivals: number[]) {
  const crowd = new Crowd({ leaseMs: 3000, reconnectGraceMs: 2000 });
  return arrivals.flatMap((count, second) => {
    for (let n = 0; n < count; n++) crowd.arrived();
    return crowd.isArriving(1000 * second) ? [second] : [];
  });
}

test("a trickle of arrivals spares nobody", () => {
  expect(sparedSeconds([9, 9, 9, 9])).toEqual([]);
});

test("a crowd spares the late until a grace after it has thinned", () => {
  expect(sparedSeconds([0, 200, 0, 200, 3, 0, 0])).toEqual([1, 2, 3, 4]);
});

test("an endless crowd counts for two leases, and a later one anew", () => {
  expect(sparedSeconds([...Array(9).fill(200), 0, 0, 200])).toEqual([0, 1, 2, 3, 4, 5, 11]);
});
