import { randomUUID } from "node:crypto";
import { defaultLimits, maxMessageBytes } from "@agent-reach/protocol";
import { HistoryService, ReadTasksResponseSchema, SearchTasksResponseSchema } from "@agent-reach/protocol/history";
import { TaskState } from "@agent-reach/protocol/task";
import { toBinary } from "@bufbuild/protobuf";
import fc from "fast-check";
import { beforeEach, expect, test } from "vitest";
import { expiryPageRows } from "../remove-in-pages.ts";
import { maxExamined } from "./search.ts";

/** `hub` has `peer`, and `startReplica()`. */
export function historySuite(hub) {
  const principal = { namespace: "", identity: "router" };
  beforeEach(() => {
    principal.namespace = randomUUID();
  });

  const now = BigInt(Date.now());
  const task = (id, fields = {}) => ({
    id,
    capability: "text.clean",
    state: TaskState.SUCCEEDED,
    createdAtMs: now,
    endedAtMs: now,
    record: `{"id":"${id}"}`,
    ...fields,
  });
  const { archiveTasks, readTasks, searchTasks } = HistoryService.method;
  const archive = (tasks, as = {}) => hub.peer.unary(archiveTasks, { tasks }, { principal: { ...principal, ...as } });
  const search = (request, as = {}) => hub.peer.unary(searchTasks, request, { principal: { ...principal, ...as } });
  async function frames(ids) {
    const all = [];
    for await (const frame of hub.peer.stream(readTasks, { ids }, { principal })) all.push(frame);
    return all;
  }
  const read = async (ids) => (await frames(ids)).flatMap((frame) => frame.tasks);
  const idsOf = (tasks) => tasks.map(({ id }) => id);
  async function pages(tasks, request) {
    const all = [await search(request)];
    while (all.at(-1).more) {
      const last = tasks.find(({ id }) => id === all.at(-1).tasks.at(-1).id);
      all.push(await search({ ...request, beforeId: last.id, beforeCreatedAtMs: last.createdAtMs }));
    }
    return all;
  }

  test("a task's record and payloads come back byte for byte, in its own namespace alone", async () => {
    const payloads = { record: '{"v":1,"名":"😀"}', inputJson: String.raw` "\u0000\ud800\\" `, outputJson: "\0{1.0" };
    await archive([task("a", payloads), task("b")]);
    await archive([task("a"), task("c")], { namespace: `${principal.namespace}-other` });
    await archive([]);
    expect(await read(["a", "a", "c", "unknown"])).toMatchObject([{ id: "a", ...payloads }]);
    expect(await read([])).toEqual([]);
    expect(idsOf((await search({})).tasks)).toEqual(["b", "a"]);
  });

  test("a task that is there stays as it is, and the rest of its batch is stored", async () => {
    await archive([task("a", { outputJson: "1" })]);
    await archive([task("a", { outputJson: "2" }), task("b"), task("b")]);
    expect(await read(["a"])).toMatchObject([{ outputJson: "1" }]);
    expect(idsOf(await read(["b"]))).toEqual(["b"]);
  });

  test("routers may archive the same tasks at once, in any order", async () => {
    const tasks = Array.from({ length: 1_000 }, (_, n) => task(`t${n}`));
    await Promise.all([tasks, tasks.toReversed(), tasks.slice(500)].map((batch) => archive(batch)));
    expect(await read(idsOf(tasks))).toHaveLength(1_000);
  });

  test("a sight finds its tasks behind any number of others; one with too many names stops, and says where", async () => {
    const others = Array.from({ length: maxExamined + 1 }, (_, n) => task(`t${n}`, { createdAtMs: now - BigInt(n) }));
    const old = (id, capability, fields = {}) =>
      task(id, { createdAtMs: now - BigInt(2 * maxExamined), capability, governedBy: capability, ...fields });
    for (let at = 0; at < others.length; at += 4_000) await archive(others.slice(at, at + 4_000));
    await archive([
      old("own", "x", { owner: "shop" }),
      old("both", "a.b", { owner: "shop" }),
      old("read", "a.c"),
      old("fell-out", "x", { governedBy: "a.b" }),
      old("fell-in", "a.b", { governedBy: "x" }),
      old("deeper", "a.b.c"),
    ]);
    const seen = async (capabilities, request = {}) => {
      const page = await search({ sight: { owner: "shop", capabilities }, ...request });
      return [idsOf(page.tasks), page.searchedToMs];
    };
    const readable = ["read", "own", "fell-out", "both"];
    expect(await seen([])).toEqual([["own", "both"], 0n]);
    for (const patterns of [["a.*"], ["*.b", "a.c"]]) expect(await seen(patterns)).toEqual([readable, 0n]);
    expect(await seen(["a.*"], { filter: { capability: "x" } })).toEqual([["own", "fell-out"], 0n]);
    const many = ["a.*", ...Array.from({ length: 40 }, (_, n) => `c${n}`)];
    const edge = now - BigInt(maxExamined);
    expect(await seen(many)).toEqual([[], edge]);
    expect(await seen(many, { beforeCreatedAtMs: edge, beforeId: "-" })).toEqual([readable, 0n]);
  });

  test("a batch that fails stores nothing", async () => {
    await expect(archive([task("a"), task("b", { labels: { bad: "\0" } })])).rejects.toThrow();
    expect(await read(["a"])).toEqual([]);
  });

  test("pages list what the filter matches, newest first and then by id bytewise", async () => {
    const seed = 8478;
    const fields = {
      capability: fc.constantFrom("翻译", "a'b"),
      agent: fc.constantFrom("", "x", "%"),
      traceId: fc.constantFrom("t1", "t2"),
      rootId: fc.constantFrom("", "a0", "B1"),
      labels: fc.dictionary(fc.constantFrom("k", '单"号'), fc.constantFrom("", "1", "1.0"), { maxKeys: 2 }),
    };
    const state = fc.constantFrom(TaskState.SUCCEEDED, TaskState.FAILED, TaskState.CANCELED);
    const createdAtMs = fc.bigInt({ min: now, max: now + 3n });
    const tasks = fc
      .sample(fc.record({ ...fields, state, createdAtMs }), { seed, numRuns: 80 })
      .map((sampled, n) => task(`${"aB_-"[n % 4]}${n}`, sampled));
    await archive(tasks);
    const ordered = tasks.toSorted((a, b) => Number(b.createdAtMs - a.createdAtMs) || (a.id < b.id ? 1 : -1));
    const matches = (filter, one) =>
      ["capability", "agent", "traceId"].every((key) => !filter[key] || filter[key] === one[key]) &&
      (!filter.states?.length || filter.states.includes(one.state)) &&
      (!filter.rootId || [one.id, one.rootId].includes(filter.rootId)) &&
      Object.entries(filter.labels ?? {}).every(([key, value]) => one.labels[key] === value);
    const filters = fc.record({ ...fields, states: fc.array(state, { maxLength: 2 }) }, { requiredKeys: [] });
    const property = fc.asyncProperty(filters, fc.integer({ min: 1, max: 30 }), async (filter, limit) => {
      const listed = await pages(tasks, { filter, limit });
      expect(listed.every((page) => page.tasks.length <= limit)).toBe(true);
      expect(listed.flatMap((page) => idsOf(page.tasks))).toEqual(idsOf(ordered.filter((one) => matches(filter, one))));
    });
    const examples = [{}, { rootId: "a0" }, { labels: { k: "" } }].map((filter) => [filter, 7]);
    await fc.assert(property, { seed, numRuns: 60, examples });
  });

  test("large tasks are read and listed in parts that fit a message", async () => {
    const large = "x".repeat(500_000);
    const tasks = [..."987654321"].map((id) => task(id, { record: large, inputJson: large }));
    await archive(tasks);
    for (const [schema, parts] of [
      [ReadTasksResponseSchema, await frames(idsOf(tasks))],
      [SearchTasksResponseSchema, await pages(tasks, { limit: 100 })],
    ]) {
      for (const part of parts) expect(toBinary(schema, part).length).toBeLessThan(maxMessageBytes);
      expect(parts.flatMap((part) => idsOf(part.tasks)).sort()).toEqual([..."123456789"]);
    }
  });

  test("refuses requests past their limits, and names that no task can have", async () => {
    await expect(read(Array(1_001).fill("a"))).rejects.toMatchObject({ reason: "TOO_LARGE" });
    await expect(search({ limit: 1_001 })).rejects.toMatchObject({ reason: "TOO_LARGE" });
    await expect(read(["\0"])).rejects.toMatchObject({ reason: "INVALID_ARGUMENT" });
    await expect(search({ filter: { labels: { k: "\0" } } })).rejects.toMatchObject({ reason: "INVALID_ARGUMENT" });
  });

  test("removes, in every namespace, the tasks that ended longer ago than history is kept", async () => {
    const longAgo = now - BigInt(defaultLimits.historyRetentionMs) - 3_600_000n;
    const old = (id) => task(id, { createdAtMs: longAgo, endedAtMs: longAgo });
    const other = { namespace: `${principal.namespace}-other` };
    await archive([task("new"), task("slow", { createdAtMs: longAgo - 1n })]);
    await archive(Array.from({ length: expiryPageRows + 10 }, (_, n) => old(`old${n}`)));
    await archive([old("old")], other);
    await hub.startReplica();
    await expect.poll(async () => (await search({}, other)).tasks).toEqual([]);
    expect(idsOf((await search({})).tasks)).toEqual(["new", "slow"]);
  });
}
