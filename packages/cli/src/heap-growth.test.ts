import { expect, test } from "vitest";
import { growthPercentOf } from "./heap-growth.ts";

const mebibyte = 2 ** 20;

test.each([
  ["a small heap at most triples", 20, 80, 80, 200],
  ["a usual one has its whole slack", 40, 110, 110, 160],
  ["one beside many connections has what the budget leaves", 50, 136, 136, 60],
  ["connections that came since the last collection count as alive in the heap", 30, 106, 136, 33],
  ["one that is past the budget still has a share of its size", 400, 300, 300, 30],
])("%s", (_, used, otherThen, otherNow, percent) => {
  const collected = { usedBytes: used * mebibyte, otherBytes: otherThen * mebibyte };
  expect(growthPercentOf(collected, otherNow * mebibyte)).toBe(percent);
});
