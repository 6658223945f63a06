import { defaultLimits } from "@agent-reach/protocol";
import { SemVer } from "semver";
import { expect, test } from "vitest";
import { choose } from "./choose.ts";

const candidate = (name, version, active, concurrency, silentMs = 0) => ({
  name,
  offering: { version, semver: new SemVer(version) },
  load: { active, concurrency, silentMs, lastChosen: 0 },
});
const chosen = (...candidates) => choose(candidates, { limits: defaultLimits })?.name;

test("the newest version with a free slot wins, however busy", () => {
  expect(chosen(candidate("old", "1.9.0", 0, 10), candidate("new", "1.10.0", 9, 10))).toBe("new");
  expect(chosen(candidate("old", "1.9.0", 0, 10), candidate("new", "1.10.0", 10, 10))).toBe("old");
});

test("among equal versions the least busy for its size wins, and equals take turns", () => {
  expect(chosen(candidate("small", "1.0.0", 1, 2), candidate("large", "1.0.0", 3, 10))).toBe("large");
  const equals = [candidate("a", "1.0.0", 0, 1), candidate("b", "1.0.0", 0, 1)];
  expect([1, 2, 3].map(() => chosen(...equals))).toEqual(["a", "b", "a"]);
});

test("an instance whose lease is about to run out gets nothing", () => {
  expect(chosen(candidate("quiet", "1.0.0", 0, 1, 9_999))).toBe("quiet");
  expect(chosen(candidate("silent", "1.0.0", 0, 1, 10_000))).toBeUndefined();
});
