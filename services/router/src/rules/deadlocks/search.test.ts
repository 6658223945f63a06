import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { keys } from "../../keys.ts";
import { placesUnder } from "./links.ts";
import { findKnot } from "./search.ts";
import { cycleIn, deadlockError, victimOf } from "./verdict.ts";

const upTo = (count) => Array.from({ length: count }, (_, at) => at);
const idOf = (at) => `t${at}`;

/** Tasks, oldest first. `waits` and `needs` hold positions in the list, and `limits` goes by capability. */
function worldOf(sketches, limits = {}) {
  const firstOn = (key) => sketches.findIndex((one) => one.key === key && one.is !== "ended");
  const tasks = new Map(
    sketches.map(({ is, capability = "free", key, waits = [], needs = [] }, at) => {
      const record = {
        id: idOf(at),
        capability,
        createdAt: at,
        attempts: is === "parked" ? [{ outcome: "parked" }] : [],
        state: { ended: "succeeded", parked: "waiting", gated: "waiting" }[is] ?? is,
        orderingKey: key,
        hasTurn: key !== undefined && firstOn(key) === at,
        awaiting: is === "suspended" ? waits.map(idOf) : undefined,
        parkedOn: is === "parked" ? waits.map(idOf) : undefined,
        unmet: is === "gated" && needs.length > 0 ? needs.map(idOf) : undefined,
      };
      return [record.id, { record, version: 1, claim: is === "running" || is === "suspended" ? {} : undefined }];
    }),
  );
  const listed = [...tasks.values()].flatMap(({ record: { id, state, capability, orderingKey }, claim }) => [
    ...(claim ? [{ index: keys.places(capability), member: id }] : []),
    ...(orderingKey && state !== "succeeded" ? [{ index: keys.order(orderingKey), member: id }] : []),
  ]);
  const world = { reads: 0, search: (at) => findKnot(reader, placesUnder(reader, roster), tasks.get(idOf(at))) };
  const roster = { policies: { of: (capability) => ({ concurrency: limits[capability] }) } };
  const reader = {
    async task(id) {
      world.reads++;
      return tasks.get(id);
    },
    async range({ index, limit }) {
      const members = listed.filter((entry) => entry.index === index).slice(0, limit);
      world.reads += members.length;
      return members;
    },
  };
  return world;
}

/** The oracle: it ends whatever can end, until nothing can, and gives the world that is then left. */
function playedOut(sketches, limits) {
  const left = new Set(upTo(sketches.length).filter((at) => sketches[at].is !== "ended"));
  function hasRoom(capability) {
    const holders = [...left].map((at) => sketches[at]).filter((one) => one.capability === capability);
    const { length } = holders.filter(({ is }) => is === "running" || is === "suspended");
    return length < (limits[capability] ?? Number.POSITIVE_INFINITY);
  }
  function canEnd(at) {
    const { is, capability, key, waits, needs } = sketches[at];
    if (is === "suspended" || is === "parked") return waits.some((other) => !left.has(other));
    if (is === "gated") {
      const isAhead = (other) => other < at && key !== undefined && sketches[other].key === key;
      return !needs.some((other) => left.has(other)) && ![...left].some(isAhead);
    }
    return is === "running" || hasRoom(capability);
  }
  for (let size = -1; size !== left.size; ) {
    size = left.size;
    for (const at of left) if (canEnd(at)) left.delete(at);
  }
  return sketches.map((one, at) => (left.has(at) ? one : { ...one, is: "ended" }));
}

const anyWorld = fc.integer({ min: 1, max: 9 }).chain((count) => {
  const others = (minLength) => fc.uniqueArray(fc.nat(count - 1), { minLength, maxLength: Math.min(3, count) });
  const sketch = fc.record({
    is: fc.constantFrom("running", "ended", "queued", "queued", "gated", "gated", "suspended", "suspended", "parked"),
    capability: fc.constantFrom("free", "a", "b"),
    key: fc.constantFrom(undefined, "j", "k"),
    waits: others(1),
    needs: others(0),
  });
  const limit = fc.integer({ min: 1, max: 2 });
  return fc.tuple(fc.array(sketch, { minLength: count, maxLength: count }), fc.record({ a: limit, b: limit }));
});

/** Only the first unfinished task of a key is past its gates, and a task depends only on older ones. */
function possible(sketches) {
  return sketches.map((one, at) => {
    const behind = one.key && sketches.slice(0, at).some(({ key, is }) => key === one.key && is !== "ended");
    return { ...one, is: behind && one.is !== "ended" ? "gated" : one.is, needs: one.needs.filter((n) => n < at) };
  });
}

const unfinished = (sketches) => upTo(sketches.length).filter((at) => sketches[at].is !== "ended");

test("no task that could still end is in a knot, and every task that cannot comes to lead to one", async () => {
  const seen = new Set();
  const property = fc.asyncProperty(anyWorld, async ([drawn, limits]) => {
    const sketches = possible(drawn);
    const rest = playedOut(sketches, limits);
    const stuck = unfinished(rest);
    for (const knot of await Promise.all(upTo(sketches.length).map(worldOf(sketches, limits).search))) {
      if (!knot) continue;
      expect(stuck.map(idOf)).toEqual(expect.arrayContaining([...knot.graph.keys()]));
      const victim = victimOf(knot).record.id;
      const error = deadlockError(knot, victim);
      const cycle = cycleIn(error);
      expect(cycle[0]).toBe(victim);
      expect(new Set(cycle).size).toBe(cycle.length);
      for (const [at, id] of cycle.entries()) expect(knot.graph.get(id)[0].ids).toContain(cycle[at + 1] ?? victim);
      for (const { link } of JSON.parse(error.detailsJson).cycle) seen.add(link);
    }
    expect(await Promise.all(stuck.map(worldOf(rest, limits).search))).not.toContain(undefined);
    if (stuck.length === 0) seen.add("none");
  });
  await fc.assert(property, { seed: 5, numRuns: 500 });
  expect([...seen].sort()).toEqual(["concurrency_limit", "dependency", "none", "order", "wait"]);
});

test("the victim is a task that has not started, and else the youngest", async () => {
  const victim = async (sketches) => victimOf(await worldOf(sketches).search(0)).record.id;
  const waitsFor = (other, is = "suspended") => ({ is, waits: [other] });
  expect(await victim([waitsFor(1), { is: "gated", needs: [2] }, waitsFor(0, "parked")])).toBe("t1");
  expect(await victim([waitsFor(1), waitsFor(2), waitsFor(0), { is: "gated", needs: [0] }])).toBe("t2");
});

describe("the search reads", () => {
  const parentOf = (count) => ({ is: "suspended", waits: upTo(count).map((at) => at + 1) });
  const ring = (count) => upTo(count).map((at) => ({ is: "suspended", waits: [(at + 1) % count] }));

  test("one task for a parent of 1,000 that are at work", async () => {
    const world = worldOf([parentOf(1000), ...Array(1000).fill({ is: "running" })]);
    expect([await world.search(0), world.reads]).toEqual([undefined, 1]);
  });

  test("one holder for a parent whose children are queued behind 500 that are at work", async () => {
    const many = (is) => Array(500).fill({ is, capability: "a" });
    const world = worldOf([parentOf(500), ...many("queued"), ...many("running")], { a: 500 });
    expect([await world.search(0), world.reads]).toEqual([undefined, 3]);
  });

  test("enough for 1,000 holders that each wait for a child of their own", async () => {
    const holders = upTo(1000).map((at) => ({ is: "suspended", capability: "a", waits: [1000 + at] }));
    const world = worldOf([...holders, ...Array(1000).fill({ is: "queued", capability: "a" })], { a: 1000 });
    const knot = await world.search(0);
    expect(knot.graph.size).toBe(2000);
    expect(deadlockError(knot, "t1999").message).toContain("held by 999 other stuck task(s) and task t999");
  });

  test("enough for a cycle of 2,500, of which the error names twelve", async () => {
    const { message, detailsJson } = deadlockError(await worldOf(ring(2500)).search(0), "t0");
    expect(message).toContain('task t11 ("free"), which waits for 2488 more task(s) that lead back to task t0');
    expect(JSON.parse(detailsJson)).toMatchObject({ cycle: { length: 12 }, length: 2500 });
  });

  test("only the start of a graph that is too deep, too wide or too dense", async () => {
    const layer = (from) => upTo(1000).map((at) => from + at);
    const leaves = Array(10_000).fill({ is: "running" });
    const deep = ring(5000);
    const wide = [{ is: "gated", needs: upTo(10).map((at) => at + 1) }];
    wide.push(...upTo(10).map((at) => ({ is: "gated", needs: layer(11 + 1000 * at) })), ...leaves);
    const dense = [
      { is: "gated", needs: layer(1) },
      ...Array(1000).fill({ is: "gated", needs: layer(1001).slice(0, 100) }),
    ];
    dense.push(...Array(100).fill({ is: "gated", needs: layer(1).slice(0, 100) }));
    for (const [sketches, most] of [
      [deep, 2500],
      [wide, 2500],
      [dense, 300],
    ]) {
      const world = worldOf(sketches);
      await world.search(0);
      expect(world.reads).toBeLessThanOrEqual(most);
    }
  });
});
