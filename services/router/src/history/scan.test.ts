import { openMemoryStore } from "@agent-reach/store";
import fc from "fast-check";
import { expect, test } from "vitest";
import { keys } from "../keys.ts";
import { Reader } from "../ledger/reader.ts";
import { askersOf, dropGoneAskers, KnownAskers } from "./askers.ts";
import { allStates } from "./leads.ts";
import { compare, type Place, scanStore } from "./scan.ts";

const add = (index, member, score) => ({ op: "add", index, member, score });

async function storeOf(records, now = 0) {
  const store = await openMemoryStore();
  const writes = records.flatMap((record) => {
    const { id, createdAt, state, capability } = record;
    const listings =
      state === "failed"
        ? [add(keys.archive, id, 0)]
        : [add(keys.unfinished(capability), id, createdAt), add(keys.askers, askersOf(record)[0], now)];
    const put = { op: "put", key: keys.task(id), version: 1, value: JSON.stringify({ v: 1, ...record }) };
    return [put, add(keys.tasks, id, createdAt), ...listings];
  });
  const committer = { commit: async (transaction) => (await store.commit("n", [transaction]))[0] };
  await committer.commit({ guards: [], writes });
  return { store, committer, reader: new Reader({ store, namespace: "n" }) };
}

test("pages that are merged from many indexes have every match once, in order", async () => {
  const fields = fc.record({
    createdAt: fc.integer({ min: 1, max: 40 }),
    capability: fc.nat(120).map((n) => `c${n}`),
    state: fc.constantFrom("queued", "queued", "queued", "failed"),
    labels: fc.nat(9),
  });
  const wanted = fc
    .sample(fields, { seed: 4107, numRuns: 3000, unbiased: true })
    .map((one) => ({ ...one, caller: "ann" }));
  const others = Array.from({ length: 1500 }, (_, n) => ({ createdAt: 30 + (n % 20), capability: "x", caller: "bob" }));
  const records = [...wanted, ...others].map((one, n) => ({ ...one, id: `t${n}` }));
  const { store, reader } = await storeOf(records);
  const fits = ({ record }) => record.labels === 0;
  for (const limit of [40, 1000]) {
    const listed = [];
    let after: Place | undefined;
    do {
      const clues = { states: allStates, asked: ({ identity }) => identity === "ann" };
      const { tasks, horizon } = await scanStore(reader, { clues, fits, after, limit });
      listed.push(...tasks.map(({ record }) => record.id));
      after = horizon;
    } while (after);
    const matches = records.filter((record) => fits({ record })).sort(compare);
    expect(listed).toEqual(matches.map(({ id }) => id));
  }
  await store.close();
});

test("an asker is written until that is known to be stored, and again after a minute", () => {
  const known = new KnownAskers();
  const record = { caller: "ann", capability: "a" };
  const start = 1_000_000;
  expect([known.writesFor(record, start), known.writesFor(record, start)]).toMatchObject([[{}], [{}]]);
  known.stored(record, start);
  expect(known.writesFor(record, start + 60_000)).toBeUndefined();
  expect(known.writesFor({ ...record, onBehalfOf: "bob" }, start)).toHaveLength(2);
  expect(known.writesFor(record, start + 60_001)).toMatchObject([{ score: start + 60_001 }]);
  known.stored(record, start);
  expect(known.writesFor(record, start + 60_002)).toHaveLength(1);
});

test("an asker is dropped once no unfinished task can be its own", async () => {
  const task = (id, createdAt) => ({ id, createdAt, capability: id, caller: "ann", state: "queued" });
  const parts = await storeOf([task("own", 60_000), task("younger", 120_001), task("renewed", 120_001)]);
  const askers = () => parts.reader.range({ index: keys.askers, limit: 9 });
  const read = await askers();
  await dropGoneAskers(parts, read, 119_999);
  expect(await askers()).toEqual(read);
  await parts.committer.commit({ guards: [], writes: [add(keys.askers, "ann\nrenewed", 1)] });
  await dropGoneAskers(parts, read, 200_000);
  expect((await askers()).map(({ member }) => member)).toEqual(["ann\nown", "ann\nrenewed"]);
  await parts.store.close();
});
