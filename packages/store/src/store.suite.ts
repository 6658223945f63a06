import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { maxTransactions, type Store } from "./store.ts";

export const put = (key, version, value = "", ttlMs = undefined) => ({ op: "put", key, version, value, ttlMs });
export const add = (index, member, score) => ({ op: "add", index, member, score });
export const listing = { index: "queues", member: "queue" };
export const take = (count, holder = "agent one") => ({
  op: "take",
  queue: "queue",
  count,
  held: "held",
  holder,
  listing,
});
export const increment = (member, by) => ({ op: "increment", index: "counts", member, by });
export const always = (...writes) => ({ guards: [], writes });

/** What every driver must do. */
export function storeSuite(open) {
  let store: Store;
  let namespace: string;
  beforeAll(async () => {
    store = await open();
  });
  afterAll(() => store.close());
  beforeEach(() => {
    namespace = randomUUID();
  });

  const commit = (...transactions) => store.commit(namespace, transactions);
  const write = async (...writes) => (await store.commit(namespace, [{ guards: [], writes }]))[0];
  const read = (query) => store.read(namespace, query);
  const record = async (key) => (await read({ records: [key] })).records[0];
  const members = async (index, range = {}) =>
    (await read({ ranges: [{ index, limit: 100, ...range }] })).ranges[0].map(({ member }) => member);

  test("reads what is absent, and nothing at all", async () => {
    expect(await read({ records: ["a"], claims: ["a"], sizes: ["i"], ranges: [{ index: "i", limit: 5 }] })).toEqual({
      records: [undefined],
      claims: [undefined],
      sizes: [0],
      ranges: [[]],
      scores: [],
      ranks: [],
    });
    expect(await read({})).toEqual({ records: [], claims: [], sizes: [], ranges: [], scores: [], ranks: [] });
    expect(await commit()).toEqual([]);
    expect(store.ready()).toBe(true);
  });

  test("applies each transaction whole or not at all, and each sees those before it", async () => {
    const version = (wanted) => ({ on: "version", key: "a", version: wanted });
    const results = await commit(
      { guards: [version(0)], writes: [put("a", 12, "first"), add("i", "x", 1)] },
      { guards: [version(0)], writes: [put("b", 1)] },
      { guards: [version(1)], writes: [put("b", 1)] },
      { guards: [version(12), { on: "size", index: "i", atMost: 0 }], writes: [put("b", 1)] },
      { guards: [version(12), { on: "size", index: "i", atMost: 1 }], writes: [put("a", 13, "second")] },
    );
    expect(results).toEqual([
      { applied: true },
      { applied: false, guard: 0 },
      { applied: false, guard: 0 },
      { applied: false, guard: 1 },
      { applied: true },
    ]);
    expect((await read({ records: ["b", "a"] })).records).toEqual([undefined, { version: 13, value: "second" }]);
  });

  test("a size guard counts a member once, however often it is added", async () => {
    const bounded = (member) => ({ guards: [{ on: "size", index: "i", atMost: 1 }], writes: [add("i", member, 1)] });
    const results = await commit(...["a", "a", "a", "b", "c"].map(bounded));
    expect(results.map(({ applied }) => applied)).toEqual([true, true, true, true, false]);
  });

  test("applies calls in the order in which they were made", async () => {
    const calls = Array.from({ length: 200 }, (_, version) =>
      commit({ guards: [{ on: "version", key: "a", version }], writes: [put("a", version + 1)] }),
    );
    expect((await record("a")).version).toBe(200);
    expect((await Promise.all(calls)).flat()).toEqual(Array(200).fill({ applied: true }));
  });

  test("keeps any text as it is, and namespaces apart", async () => {
    const texts = [
      "",
      ".",
      " ",
      "a b",
      "{x}",
      "}:",
      "#claims",
      "翻译",
      "😀",
      "\0\r\n",
      '"\\/',
      "1.0",
      "%2E",
      "__proto__",
    ];
    for (const text of texts) {
      await store.commit(text, [always(put(text, 1, text), add("queue", text, 1), add("all", text, 1), take(1, text))]);
    }
    for (const text of texts) {
      const found = await store.read(text, { records: [text], claims: [text], ranges: [{ index: "all", limit: 9 }] });
      expect(found.records).toEqual([{ version: 1, value: text }]);
      expect(found.claims[0].holder).toBe(text);
      expect(found.ranges).toEqual([[{ member: text, score: 1 }]]);
    }
  });

  test("keeps versions and scores exact to 53 bits", async () => {
    const most = Number.MAX_SAFE_INTEGER;
    await write(put("a", most), add("queue", "high", most), add("queue", "next", most - 1), add("queue", "low", -most));
    const guarded = (version) => ({ guards: [{ on: "version", key: "a", version }], writes: [] });
    expect(await commit(guarded(most - 1), guarded(most))).toEqual([{ applied: false, guard: 0 }, { applied: true }]);
    expect((await record("a")).version).toBe(most);
    expect(await members("queue", { min: most })).toEqual(["high"]);
    expect(await members("queue", { max: most - 1, reverse: true })).toEqual(["next", "low"]);
    expect((await write(take(3))).take.taken.map(({ score }) => score)).toEqual([-most, most - 1, most]);
  });

  test("ranges go by score and then by UTF-8 bytes, with inclusive bounds", async () => {
    await write(add("i", "😀", 2), add("i", "\uff5e", 2), add("i", "", 3), add("i", "z", 9), add("i", "a", 2));
    await write(add("i", "z", 1));
    expect(await members("i")).toEqual(["z", "a", "\uff5e", "😀", ""]);
    expect(await members("i", { min: 2, max: 2, reverse: true })).toEqual(["😀", "\uff5e", "a"]);
    expect(await members("i", { min: 2, offset: 1, limit: 2 })).toEqual(["\uff5e", "😀"]);
    expect(await members("i", { reverse: true, offset: 3, limit: Infinity })).toEqual(["a", "z"]);
    expect(await members("i", { limit: 0 })).toEqual([]);
  });

  test("take claims the first ids, and unlists the queue once it is empty", async () => {
    await write(add("queue", "b", 2), add("queue", "a", 1), add("queue", "c", 3), add("queues", "queue", 0));
    const before = store.now();
    const { taken, at, left } = (await write(take(2))).take;
    const [a, b] = taken;
    expect(taken).toMatchObject([
      { id: "a", score: 1 },
      { id: "b", score: 2 },
    ]);
    expect(left).toBe(1);
    expect(at).toBeGreaterThanOrEqual(before - 1);
    expect(at).toBeLessThanOrEqual(store.now());
    expect(a.stamp).toBeGreaterThan(at * 1000);
    expect(b.stamp).toBeGreaterThan(a.stamp);
    const found = await read({ claims: ["b", "c"], ranges: [{ index: "held", limit: 9 }], sizes: ["queues"] });
    expect(found.claims).toEqual([{ stamp: b.stamp, holder: "agent one", at }, undefined]);
    expect(found.ranges[0]).toEqual(taken.map(({ id, stamp }) => ({ member: id, score: stamp })));
    expect(found.sizes).toEqual([1]);

    expect((await write(take(0))).take).toMatchObject({ taken: [], left: 1 });
    const last = (await write(take(5))).take;
    expect(last).toMatchObject({ taken: [{ id: "c" }], left: 0 });
    expect(last.taken[0].stamp).toBeGreaterThan(b.stamp);
    expect(await members("queues")).toEqual([]);
  });

  test("a claim guard fences on the stamp", async () => {
    const [{ stamp }] = (await write(add("queue", "a", 1), take(1))).take.taken;
    const finish = (wanted) => ({
      guards: [{ on: "claim", id: "a", stamp: wanted }],
      writes: [{ op: "unclaim", id: "a", held: "held" }],
    });
    const results = await commit(finish(0), finish(stamp - 1), finish(stamp), finish(stamp), finish(0));
    expect(results.map(({ applied }) => applied)).toEqual([false, false, true, false, true]);
    expect(await read({ claims: ["a"], sizes: ["held"] })).toMatchObject({ claims: [undefined], sizes: [0] });
  });

  test("remove unlists only an index that it leaves empty, and delete takes records and indexes", async () => {
    await write(add("queue", "a", 1), add("queue", "b", 1), add("queues", "queue", 0), put("r", 1), add("i", "x", 1));
    await write({ op: "remove", index: "queue", members: ["a", "absent"], listing });
    expect(await members("queues")).toEqual(["queue"]);
    await write(
      { op: "remove", index: "queue", members: ["b"], listing },
      { op: "delete", keys: ["r", "i", "absent"] },
    );
    expect(await read({ records: ["r"], sizes: ["queues", "i"] })).toMatchObject({
      records: [undefined],
      sizes: [0, 0],
    });
  });

  test("a record expires, unless a later put has no ttl", async () => {
    await write(
      put("kept", 1, "", 30),
      put("kept", 2),
      put("brief", 1),
      put("brief", 2, "", 30),
      put("long", 1, "", 1e9),
    );
    await expect.poll(() => record("brief"), { timeout: 10_000 }).toBeUndefined();
    expect((await read({ records: ["kept", "long"] })).records).toMatchObject([{ version: 2 }, { version: 1 }]);
    expect(await commit({ guards: [{ on: "version", key: "brief", version: 0 }], writes: [] })).toEqual([
      { applied: true },
    ]);
  });

  test("one call may name 12,000 items", async () => {
    const ids = Array.from({ length: 12_000 }, (_, i) => `id${i}`);
    const writes = ids.flatMap((id, i) => [put(id, i + 1), add("queue", id, i)]);
    const [, { take: all }] = await commit({ guards: [], writes }, always(take(ids.length)));
    expect(all.taken.map(({ id }) => id)).toEqual(ids);
    const found = await read({ records: ["absent", ...ids], claims: ids, ranges: [{ index: "held", limit: 20_000 }] });
    expect(found.records.map((each) => each?.version)).toEqual([undefined, ...ids.map((_, i) => i + 1)]);
    expect(found.claims.map(({ stamp }) => stamp)).toEqual(found.ranges[0].map(({ score }) => score));
    await commit({
      guards: all.taken.map(({ id, stamp }) => ({ on: "claim", id, stamp })),
      writes: [
        { op: "remove", index: "held", members: ids },
        { op: "delete", keys: ids },
      ],
    });
    expect(await read({ records: ids, sizes: ["held"] })).toMatchObject({
      records: ids.map(() => undefined),
      sizes: [0],
    });
  }, 30_000);

  test.each([
    ["257 transactions", Array(maxTransactions).fill(always())],
    ["the score NaN", [always(add("i", "a", Number.NaN))]],
    ["the version 0", [always(put("b", 0))]],
    ["the ttlMs 0.5", [always(put("b", 1, "", 0.5))]],
    ["the count -1", [always(take(-1))]],
    ["two takes", [always(take(1), take(1))]],
  ])("refuses a whole call that has %s", async (fault, transactions) => {
    await expect(commit(always(put("a", 1)), ...transactions)).rejects.toThrow(fault);
    expect(await record("a")).toBeUndefined();
  });

  test("a closed store is unavailable", async () => {
    const closed = await open();
    await closed.close();
    expect(closed.ready()).toBe(false);
    await expect(closed.read("", {})).rejects.toMatchObject({ reason: "UNAVAILABLE" });
    await expect(closed.commit("", [always()])).rejects.toMatchObject({ reason: "UNAVAILABLE" });
  });

  const fill = (count) => write(...Array.from({ length: count }, (_, n) => add("queue", `t${n}`, n)));
  const metered = async (count, ...meters) => (await write({ ...take(count), meters })).take;
  const bar = (more = {}) => ({ kind: "bar", index: "bars", member: "b", slackMs: 0, ...more });
  const hourMs = 3_600_000;

  test("appends behind whatever was appended before, and tells scores and ranks", async () => {
    for (const member of ["z", "y"]) await write({ op: "append", index: "i", member });
    await write({ op: "append", index: "i", member: "b" }, { op: "append", index: "i", member: "a" }, add("i", "0", 5));
    expect(await members("i")).toEqual(["0", "z", "y", "b", "a"]);
    const asked = ["0", "b", "absent"].map((member) => ({ index: "i", member }));
    expect(await read({ scores: asked, ranks: asked })).toMatchObject({
      scores: [5, expect.any(Number), undefined],
      ranks: [0, 3, undefined],
    });
  });

  test("takes as many as the tightest meter allows, and charges every meter for those alone", async () => {
    await fill(9);
    const places = { kind: "places", index: "places", atMost: 2 };
    const window = { kind: "window", index: "window", atMost: 3, windowMs: hourMs };
    const first = await metered(5, window, places);
    expect(first).toMatchObject({ taken: [{ id: "t0" }, { id: "t1" }], left: 7, stopped: { meter: 1, until: 0 } });
    expect(await members("places")).toEqual(["t0", "t1"]);
    expect(await members("window")).toEqual(first.taken.map(({ stamp }) => `${stamp}`));

    await write({ op: "delete", keys: ["places"] });
    const until = Math.ceil(first.taken[0].stamp / 1000) + hourMs;
    expect(await metered(5, window, places)).toMatchObject({ taken: [{ id: "t2" }], stopped: { meter: 0, until } });
    expect(await metered(5, window, places)).toMatchObject({ taken: [], left: 6, stopped: { meter: 0, until } });
    expect(await metered(1, places)).not.toHaveProperty("stopped");
  });

  test("a window forgets what is older than it", async () => {
    await fill(3);
    await write(add("window", "old", (store.now() - 2 * hourMs) * 1000), add("window", "new", store.now() * 1000));
    const { taken } = await metered(3, { kind: "window", index: "window", atMost: 2, windowMs: hourMs });
    expect(await members("window")).toEqual(["new", `${taken[0].stamp}`]);
  });

  test("a raise never lowers a score", async () => {
    const raise = (member, score) => ({ op: "raise", index: "bars", member, score });
    await write(raise("a", 5), raise("b", 4), raise("c", -1), raise("a", 3));
    expect(await members("bars")).toEqual(["c", "b", "a"]);
    await write(raise("b", 6), raise("a", -2));
    expect(await members("bars")).toEqual(["c", "a", "b"]);
  });

  const countOf = async (member) => (await read({ scores: [{ index: "counts", member }] })).scores[0];
  const isBelow = (member, below) => ({ on: "score", index: "counts", member, below });

  test("an increment keeps all 16 digits, and stops at the greatest safe integer", async () => {
    const large = 1_234_567_890_123_456;
    await write(increment("a", large), increment("a", 1), increment("b", 2 ** 53 - 2), increment("b", 5));
    expect([await countOf("a"), await countOf("b")]).toEqual([large + 1, 2 ** 53 - 1]);
    const results = await commit(...[1, 2].map((more) => ({ guards: [isBelow("a", large + more)], writes: [] })));
    expect(results.map(({ applied }) => applied)).toEqual([false, true]);
  });

  test("a fraction is refused as an increment and as a bound, and nothing is written", async () => {
    await expect(write(increment("a", 1), increment("a", 0.5))).rejects.toThrow("the increment 0.5");
    await expect(commit({ guards: [isBelow("a", 0.5)], writes: [increment("a", 1)] })).rejects.toThrow("the bound 0.5");
    expect(await countOf("a")).toBeUndefined();
  });

  test("a score guard lets exactly as many increments through as its bound has room for", async () => {
    const counted = { guards: [isBelow("a", 5)], writes: [increment("a", 1)] };
    const results = await Promise.all([commit(...Array(4).fill(counted)), commit(...Array(4).fill(counted))]);
    expect(results.flat().filter(({ applied }) => applied)).toHaveLength(5);
    expect(await countOf("a")).toBe(5);
  });

  test("a score may be bounded by another member's, which bounds nothing while it is absent", async () => {
    const counted = { guards: [isBelow("a", { member: "most" })], writes: [increment("a", 1)] };
    const most = (score) => always(add("counts", "most", score));
    const results = await commit(counted, most(1), counted, most(2), counted, counted);
    expect(results.map(({ applied }) => applied)).toEqual([true, true, false, true, true, false]);
  });

  test("a bar stops takes once it is extended past its slack", async () => {
    await fill(3);
    const extend = { op: "extend", index: "bars", member: "b", micros: 0.75 * hourMs * 1000 };
    await write(add("bars", "b", 1), extend);
    expect((await metered(1, bar({ slackMs: hourMs }))).taken).toHaveLength(1);
    await write(extend);
    const { taken, at, stopped } = await metered(1, bar({ slackMs: hourMs }));
    expect([taken, Math.round((stopped.until - at) / 60_000)]).toEqual([[], 30]);
  });

  test("a bar that is past lets its trials through, and is then ahead again", async () => {
    const trying = bar({ trials: { count: 2, everyMs: hourMs } });
    await write(add("bars", "b", 1));
    // With nothing to take, the trials are not spent.
    expect(await metered(5, trying)).not.toHaveProperty("stopped");
    await fill(9);
    const { taken, at, stopped } = await metered(5, trying);
    expect([taken.length, stopped]).toEqual([2, { meter: 0, until: at + hourMs }]);
    expect((await metered(5, trying)).taken).toEqual([]);
    await write({ op: "remove", index: "bars", members: ["b"] });
    expect((await metered(5, trying)).taken).toHaveLength(5);
    expect(await members("bars")).toEqual([]);
  });
}
