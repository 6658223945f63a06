import fc from "fast-check";
import { expect, test } from "vitest";
import { lineDiff } from "./line-diff.ts";

test("a diff keeps the lines that stay, and puts an old line before its new one", () => {
  expect(lineDiff([..."abcd"], [..."axcde"])).toEqual(["  a", "- b", "+ x", "  c", "  d", "+ e"]);
});

test("both texts can be read back from any diff", () => {
  const lines = fc.array(fc.constantFrom("a", "b", "c", ""));
  const without = (mark, diff) => diff.filter((line) => line[0] !== mark).map((line) => line.slice(2));
  const property = fc.property(lines, lines, (before, after) => {
    const diff = lineDiff(before, after);
    expect([without("+", diff), without("-", diff)]).toEqual([before, after]);
  });
  fc.assert(property, { seed: 1 });
});
