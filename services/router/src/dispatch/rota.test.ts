import { defaultLimits } from "@agent-reach/protocol";
import { SemVer } from "semver";
import { expect, test } from "vitest";
import { Crew, recall } from "./crew.ts";
import { Rota, shortlist } from "./rota.ts";

const context = { limits: defaultLimits };
const taker = (name, version, active, concurrency, silentMs = 0) => ({
  name,
  offering: { version, semver: new SemVer(version) },
  load: { active, concurrency, silentMs, lastChosen: 0, takesWork: true },
  throttles: [],
});
const fleet = (length, ...load) => Array.from({ length }, (_, n) => taker(n, "1.0.0", ...load));
const chosen = (...takers) => new Crew(takers).choose(context)?.name;

test("the newest version with a free slot wins, however busy", () => {
  expect(chosen(taker("old", "1.9.0", 0, 10), taker("new", "1.10.0", 9, 10))).toBe("new");
  expect(chosen(taker("old", "1.9.0", 0, 10), taker("new", "1.10.0", 10, 10))).toBe("old");
  expect(chosen(taker("old", "0.9.0", 0, 1), ...fleet(1000, 1, 1), taker("last", "1.0.0", 0, 1))).toBe("last");
});

test("among equal versions the least busy for its size wins, and equals take turns", () => {
  expect(chosen(taker("small", "1.0.0", 1, 2), taker("large", "1.0.0", 3, 10))).toBe("large");
  const equals = [taker("a", "1.0.0", 0, 1), taker("b", "1.0.0", 0, 1)];
  expect([1, 2, 3].map(() => chosen(...equals))).toEqual(["a", "b", "a"]);
});

test("an instance whose lease is about to run out gets nothing", () => {
  expect(chosen(taker("quiet", "1.0.0", 0, 1, 9_999))).toBe("quiet");
  expect(chosen(taker("silent", "1.0.0", 0, 1, 10_000))).toBeUndefined();
});

test("a large fleet is loaded evenly, and to its last slot", () => {
  const takers = fleet(1001, 0, 10);
  const crew = new Crew(takers);
  const give = (count) => {
    for (let given = 0; given < count; given++) crew.choose(context).load.active++;
    return takers.map(({ load }) => load.active);
  };
  expect(give(5005).filter((active) => Math.abs(active - 5) > 1)).toEqual([]);
  expect(new Set(give(5005))).toEqual(new Set([10]));
  expect(crew.choose(context)).toBeUndefined();
});

test("a full instance is neither looked at nor queued for again until it is recalled", () => {
  const takers = fleet(100, 1, 1);
  const crew = new Crew(takers);
  function queuedFor() {
    const names = [];
    crew.queueForEach(({ name }) => names.push(name) > 0);
    return names;
  }
  expect(crew.choose(context)).toBeUndefined();
  expect(queuedFor()).toHaveLength(100);
  takers[7].load.active = 0;
  expect([crew.choose(context), queuedFor()]).toEqual([undefined, []]);
  recall(takers[7].load);
  expect([crew.choose(context).name, queuedFor()]).toEqual([7, [7]]);
});

test("a choice looks at a shortlist, and on a stale view a full fleet is gone through only once", () => {
  const rota = new Rota(fleet(1000, 1, 2));
  function looks(answer, staleMs) {
    let count = 0;
    rota.choose((item) => ++count && (answer ?? item), staleMs);
    return count;
  }
  expect(looks()).toBe(shortlist);
  expect([looks("passed", 60_000), looks("passed", 60_000), looks("passed", 0)]).toEqual([1000, shortlist, 1000]);
});

test("in a large fleet the first idle instance is taken, and each has its turn", () => {
  const rota = new Rota(fleet(100, 0, 2));
  let looks = 0;
  const names = Array.from({ length: 100 }, () => rota.choose((item) => ++looks && item).name);
  expect([looks, new Set(names).size]).toEqual([100, 100]);
});
