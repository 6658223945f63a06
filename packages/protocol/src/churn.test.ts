import { expect, test } from "vitest";
import { ChurnMap, ChurnSet } from "./churn.ts";

const upTo = (length) => Array.from({ length }, (_, n) => n);

test("entries keep their values and their order through renewals", async () => {
  const [map, set] = [new ChurnMap(), new ChurnSet()];
  for (const n of upTo(5000)) {
    map.set(n, -n);
    set.add(n);
    if (n >= 3 && n % 1000 !== 3) expect([map.delete(n - 3), set.delete(n - 3)]).toEqual([true, true]);
    await null;
  }
  const kept = [0, 1000, 2000, 3000, 4000, 4997, 4998, 4999];
  expect([...map]).toEqual(kept.map((n) => [n, -n]));
  expect([...set]).toEqual(kept);
});

test("a loop sees what it adds and removes, however much that is", () => {
  const set = new ChurnSet<number>();
  for (const n of upTo(2000)) set.add(n);
  const seen = [];
  for (const n of set) {
    seen.push(n);
    set.delete(n);
    set.delete(n + 1);
    if (n === 1998) set.add(5000);
  }
  expect(seen).toEqual([...upTo(1000).map((n) => 2 * n), 5000]);
});
