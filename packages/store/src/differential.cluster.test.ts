import { randomBytes, randomUUID } from "node:crypto";
import { defaultLimits } from "@agent-reach/protocol";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { openMemoryStore, openRedisStore } from "./index.ts";

// Few names, so that operations collide.
const records = ["r", "记录", ""];
const indexes = ["i", "j", "{k}"];
const ids = ["a", "ab", "", "\uff5e", "😀"];
const [key, index, id] = [records, indexes, ids].map((names) => fc.constantFrom(...names));
const score = fc.constantFrom(0, 1, 2, -1, 2 ** 53 - 1, 2 ** 53 - 2, 1 - 2 ** 53);
const version = fc.constantFrom(1, 10, 2 ** 53 - 1);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const listing = fc.record({ index, member: id });
const tagged = (tag, name, fields) => fc.record({ [tag]: fc.constant(name), ...fields });

const guard = fc.oneof(
  tagged("on", "version", { key, version: fc.oneof(fc.constant(0), version) }),
  tagged("on", "claim", { id, stamp: fc.constantFrom(0, 7, "as last read") }),
  tagged("on", "size", { index, atMost: fc.nat(3) }),
  tagged("on", "size", { index, atLeast: fc.nat(3) }),
  tagged("on", "member", { index, member: id, present: fc.boolean() }),
  tagged("on", "score", { index, member: id, below: fc.oneof(score, fc.record({ member: id })) }),
);
const plainWrite = fc.oneof(
  tagged("op", "put", { key, version, value: fc.string({ unit: "binary" }), ttlMs: maybe(fc.constant(600_000)) }),
  { weight: 4, arbitrary: tagged("op", "add", { index, member: id, score }) },
  tagged("op", "add", { index: fc.constant("bars"), member: id, score }),
  tagged("op", "raise", { index, member: id, score }),
  tagged("op", "increment", { index, member: id, by: score.map(Math.abs) }),
  tagged("op", "append", { index: fc.constant("appended"), member: id }),
  tagged("op", "remove", { index: fc.constant("places"), members: fc.array(id, { maxLength: 3 }) }),
  tagged("op", "delete", { keys: fc.array(fc.oneof(key, index), { maxLength: 2 }) }),
  tagged("op", "remove", { index, members: fc.array(id, { maxLength: 3 }), listing: maybe(listing) }),
  tagged("op", "unclaim", { id, held: fc.oneof(index, fc.constant("held")) }),
);
const atMost = fc.integer({ min: 1, max: 3 });
// Bars are long past or far ahead, so that the two clocks agree on them.
const meter = fc.oneof(
  tagged("kind", "places", { index: fc.constant("places"), atMost }),
  tagged("kind", "bar", { index: fc.constant("bars"), member: id, slackMs: fc.constant(0) }),
);
const meters = maybe(fc.array(meter, { maxLength: 2 }));
const take = tagged("op", "take", {
  meters,
  queue: index,
  count: fc.nat(3),
  held: fc.constant("held"),
  holder: id,
  listing,
});
const transaction = fc
  .tuple(fc.array(guard, { maxLength: 2 }), fc.array(plainWrite, { maxLength: 5 }), maybe(take), fc.nat(5))
  .map(([guards, writes, taking, at]) => ({ guards, writes: taking ? writes.toSpliced(at, 0, taking) : writes }));
const range = fc.record({
  index,
  min: maybe(score),
  max: maybe(score),
  reverse: fc.boolean(),
  offset: maybe(fc.nat(2)),
  limit: fc.nat(5),
});
const step = fc.tuple(fc.array(transaction, { maxLength: 8 }), fc.array(range, { maxLength: 3 }));

// As submits and finishes are: many in a call, each of which guards on a size that those before it have moved.
const few = fc.constantFrom("i", "j");
const nearBound = fc.record({
  guards: fc.array(
    fc.oneof(
      tagged("on", "size", { index: few, atMost: fc.integer({ min: 2, max: 4 }) }),
      tagged("on", "size", { index: few, atLeast: fc.integer({ min: 3, max: 5 }) }),
      tagged("on", "version", { key, version: fc.constantFrom(0, 1) }),
    ),
    { maxLength: 2 },
  ),
  writes: fc.array(
    fc.oneof(
      { weight: 4, arbitrary: tagged("op", "add", { index: few, member: id, score }) },
      { weight: 2, arbitrary: tagged("op", "remove", { index: few, members: fc.array(id, { maxLength: 2 }) }) },
      tagged("op", "put", { key, version: fc.constant(1), value: id, ttlMs: maybe(fc.constant(600_000)) }),
      tagged("op", "delete", { keys: fc.array(key, { maxLength: 1 }) }),
    ),
    { maxLength: 3 },
  ),
});
const crowdedStep = fc.tuple(fc.array(nearBound, { minLength: 6, maxLength: 12 }), fc.constant([]));

/** Everything that can be seen, with each stamp as its rank, since the two clocks differ. */
async function run(store, steps) {
  const namespace = randomUUID();
  const stamps = [];
  const seen = [];
  let claims = [];
  for (const [transactions, ranges] of steps) {
    const resolve = (each) =>
      each.stamp === "as last read" ? { ...each, stamp: claims[ids.indexOf(each.id)]?.stamp ?? 0 } : each;
    const results = await store.commit(
      namespace,
      transactions.map(({ guards, writes }) => ({ guards: guards.map(resolve), writes })),
    );
    stamps.push(...results.flatMap((result) => result.take?.taken ?? []).map(({ stamp }) => stamp));
    const whole = [...indexes, "held", "places"].map((name) => ({ index: name, limit: 99 }));
    const snapshot = await store.read(namespace, {
      records,
      claims: ids,
      sizes: indexes,
      ranges: [...whole, ...ranges],
      scores: ids.map((member) => ({ index: "i", member })),
      ranks: ids.flatMap((member) => ["j", "appended"].map((name) => ({ index: name, member }))),
    });
    claims = snapshot.claims;
    seen.push(results, snapshot);
  }
  expect(stamps).toEqual([...new Set(stamps)].sort((a, b) => a - b));
  return JSON.parse(JSON.stringify(seen), (name, value) => {
    if (name === "at") return "a time";
    return stamps.includes(value) ? `stamp ${stamps.indexOf(value)}` : value;
  });
}

test.each([
  ["to any calls", step, 300],
  ["where an index's size is near the bound of a guard", crowdedStep, 100],
])("Redis and memory answer alike %s", async (_, each, numRuns) => {
  const mesh = `test_${randomBytes(6).toString("hex")}`;
  const redis = await openRedisStore({ url: process.env.REACH_TEST_REDIS_URL, mesh, limits: defaultLimits, warn() {} });
  const memory = await openMemoryStore();
  onTestFinished(() => Promise.all([redis.close(), memory.close()]));
  const alike = fc.asyncProperty(fc.array(each, { minLength: 3, maxLength: 8 }), async (steps) => {
    expect(await run(redis, steps)).toEqual(await run(memory, steps));
  });
  await fc.assert(alike, { seed: 8478, numRuns });
});
