import { expect, onTestFinished, test, vi } from "vitest";
import { isBalanced, Paces } from "./paces.ts";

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

test("it keeps from when both are fast, until the other falls silent, and says nothing of a slow queue", () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const told = [];
  let review: () => void;
  const loops = { every: (_what, _ms, step) => (review = step) };
  const paces = new Paces({ replica: "a", loops }, { post: { tellOthers: ({ pace }) => told.push(pace) } });
  paces.start();
  function period(own: number, others?: number) {
    for (let n = 0; n < own / 2; n++) paces.count("q", [seat("a", 8), seat("b", 8)]);
    if (others) paces.hear("q", "b", others);
    vi.advanceTimersByTime(500);
    review();
    return paces.keeps("q");
  }
  expect([period(100, 100), told]).toEqual([undefined, []]);
  expect([period(400), period(400, 400), period(400, 400)]).toEqual([undefined, "newly", "steadily"]);
  expect([period(400), period(400), period(400)]).toEqual(["steadily", "steadily", undefined]);
  expect(new Set(told)).toEqual(new Set([400]));
});
