import { expect, test } from "vitest";
import { isBalanced } from "./paces.ts";

const seat = (router: string, concurrency: number, version = "1.0.0") => ({
  member: { router, card: { concurrency } },
  offering: { version },
});

test.for([
  ["alike in slots and pace", [seat("a", 8), seat("b", 8)], { a: 1000, b: 500 }, true],
  ["the other has under half the pace", [seat("a", 8), seat("b", 8)], { a: 1000, b: 499 }, false],
  ["one of the others has no callers", [seat("a", 8), seat("b", 8), seat("c", 8)], { a: 1000, b: 1000 }, false],
  ["the other has three times the slots", [seat("a", 8), seat("b", 16), seat("b", 8)], { a: 900, b: 900 }, false],
  ["this one has three times the slots", [seat("a", 24), seat("b", 8)], { a: 900, b: 900 }, true],
  ["this one has no instance", [seat("b", 8), seat("c", 8)], { a: 500, b: 1000, c: 1000 }, false],
  ["the versions differ", [seat("a", 8), seat("b", 8, "2.0.0")], { a: 1000, b: 1000 }, false],
])("whether a replica keeps its tasks where %s", ([_, seats, paces, keeps]) => {
  expect(isBalanced(seats, "a", (replica) => paces[replica] ?? 0)).toBe(keeps);
});
