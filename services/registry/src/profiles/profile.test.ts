import { expect, test } from "vitest";
import {
  decodeProfile,
  faded,
  newProfile,
  profileMessage,
  ratingOf,
  tallyOf,
  withProbeResult,
  withTally,
} from "./profile.ts";

const day = 24 * 60 * 60_000;
const attempts = (count, successes) =>
  tallyOf({ attempts: count, successes, timed: successes, latencyMs: 10 * successes, cost: 0 });
const result = (probe, passed, at) => ({
  probe,
  passed,
  message: "",
  taskId: "",
  atMs: BigInt(at),
  expiresAtMs: BigInt(at + day),
});

test("evidence counts for half after its half-life, and in the end says nothing", () => {
  const old = withTally(newProfile(0), attempts(20, 0), "upstream");
  const mended = withTally(faded(old, day, day), attempts(10, 10), "");
  expect(profileMessage(mended).performance).toMatchObject({ attempts: 20, successRate: 0.5, latencyMs: 10 });
  expect(profileMessage(faded(old, 10 * day, day))).toMatchObject({
    performance: { successRate: undefined },
    pairings: [],
  });
});

test("past its window, older evidence makes room for newer", () => {
  const profile = [attempts(100_000, 100_000), attempts(250, 0)].reduce(
    (each, news) => withTally(each, news, ""),
    newProfile(0),
  );
  expect(profileMessage(profile).performance).toMatchObject({ attempts: 500, successRate: 0.5 });
});

test("a complaint wears off as attempts go unrated", () => {
  const profile = withTally(withTally(newProfile(0), ratingOf(0), ""), attempts(2000, 2000), "");
  expect(profileMessage(profile).performance.feedback).toBeUndefined();
});

test("the pairings are bounded, and keep the best known and the newest", () => {
  let profile = newProfile(0);
  for (let n = 100; n > 0; n--) profile = withTally(profile, attempts(n, n), `agent-${n}`);
  const names = profileMessage(profile).pairings.map(({ upstreamAgent }) => upstreamAgent);
  expect([names.length, names[0], names.at(-1)]).toEqual([32, "agent-100", "agent-1"]);
});

test("it is verified while every probe's latest round has passed and has not expired", () => {
  const verified = (now, ...results) =>
    profileMessage(faded(results.reduce(withProbeResult, newProfile(0)), now, day)).verified;
  expect(verified(0)).toBe(false);
  expect(verified(9, result("p", false, 1), result("p", true, 2), result("p", false, 1))).toBe(true);
  expect(verified(9, result("p", true, 1), result("q", false, 1))).toBe(false);
  expect(verified(2 * day, result("p", true, 1))).toBe(false);
});

test("a newer format is refused by name", () => {
  expect(() => decodeProfile("[2,{}]")).toThrow("format 2");
});
