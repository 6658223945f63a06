import { expect, test } from "vitest";
import { noScores, ratingOf, scoreOf, shortfallOf, withScore } from "./verdict.ts";

const settings = { version: "2.0.0", weight: 10, tolerance: 5, maxSlowdown: 3 };
const attempt = (verdict, latencyMs = 100) => scoreOf({ verdict, latencyMs, cost: 0 });
const [succeeded, failed, refused] = ["succeeded", "failed", "refused"].map((verdict) => attempt(verdict));
const sideOf = (runs) => runs.flatMap(([count, score]) => Array(count).fill(score)).reduce(withScore, noScores.canary);
const judge = (canary, others = [[300, succeeded]]) =>
  shortfallOf({ canary: sideOf(canary), others: sideOf(others) }, settings);

test("a canary is worse by its failures, its refusals, its feedback or its latency", () => {
  expect(judge([[10, failed]])).toBe("it succeeds 0% of the time, against 100%");
  expect(judge([[10, refused]])).toBe("it refuses 100% of its tasks, against 0%");
  expect(judge([[20, ratingOf(0.1)]], [[50, ratingOf(0.9)]])).toBe("its feedback is 0.10, against 0.90");
  expect(judge([[30, attempt("succeeded", 400)]])).toBe("it takes 400 ms, against 100 ms");
});

test("too few attempts, one failure, a difference within the tolerance, or trouble on both sides is no verdict", () => {
  expect(judge([[9, failed]])).toBeUndefined();
  expect(
    judge([
      [9, succeeded],
      [1, failed],
    ]),
  ).toBeUndefined();
  expect(
    judge([
      [286, succeeded],
      [14, failed],
    ]),
  ).toBeUndefined();
  expect(judge([[30, failed]], [[270, failed]])).toBeUndefined();
});

test("a long good record does not hide a turn for the worse", () => {
  expect(
    judge([
      [5000, succeeded],
      [30, failed],
    ]),
  ).toContain("it succeeds");
});

test("a canary as good as the others survives 50,000 tasks, judged after each", () => {
  let state = 1;
  const random = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const scores = { ...noScores };
  const verdicts = new Set();
  for (let n = 0; n < 50_000; n++) {
    const side = random() < 0.1 ? "canary" : "others";
    scores[side] = withScore(scores[side], random() < 0.9 ? succeeded : failed);
    verdicts.add(shortfallOf(scores, settings));
  }
  expect([...verdicts]).toEqual([undefined]);
});
