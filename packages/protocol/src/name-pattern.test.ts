import fc from "fast-check";
import { expect, test } from "vitest";
import { covers, matches } from "./name-pattern.ts";

test.each([
  ["order.create", "order.create", true],
  ["order.*", "order.create", true],
  ["order.*", "order.items.add", false],
  ["order.*", "order", false],
  ["order.**", "order.items.add", true],
  ["order.**", "order", false],
  ["order.**", "orders.create", false],
  ["*", "order.items.add", true],
  ["*.read", "订单.read", true],
  ["order.create", "order.*", false],
])("%s against %s is %s", (pattern, name, expected) => {
  expect(matches(pattern, name)).toBe(expected);
});

test("a pattern covers another just when it matches every name that the other does", () => {
  const namesOf = (length) =>
    length === 0 ? [[]] : namesOf(length - 1).flatMap((name) => ["a", "b", "c"].map((last) => [...name, last]));
  const names = [1, 2, 3, 4, 5].flatMap(namesOf).map((segments) => segments.join("."));
  const pattern = fc
    .tuple(fc.array(fc.constantFrom("a", "b", "*"), { maxLength: 2 }), fc.constantFrom("a", "b", "*", "**"))
    .map(([first, last]) => [...first, last].join("."));
  fc.assert(
    fc.property(pattern, pattern, (wider, narrower) => {
      expect(covers(wider, narrower)).toBe(names.every((name) => !matches(narrower, name) || matches(wider, name)));
    }),
    { seed: 1, numRuns: 1000 },
  );
});
