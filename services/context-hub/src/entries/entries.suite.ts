import { randomUUID } from "node:crypto";
import {
  defaultLimits,
  fromFailure,
  jsonOf,
  maxMessageBytes,
  maxParents,
  maxSummaryBytes,
  toPayload,
} from "@agent-reach/protocol";
import { ContextService, EntrySchema, GetChainResponseSchema, Retention } from "@agent-reach/protocol/context";
import { create, toBinary } from "@bufbuild/protobuf";
import fc from "fast-check";
import { sql } from "kysely";
import { beforeEach, describe, expect, test } from "vitest";

/** `hub` has `peer`, and `db` for loading lineages too large to write one by one. */
export function entriesSuite(hub) {
  const principal = { namespace: "", identity: "研究员" };
  beforeEach(() => {
    principal.namespace = randomUUID();
  });

  const { writeEntries, getEntry, getChain, getDescendants, eraseEntry } = ContextService.method;
  const call = (method, request, as) => hub.peer.unary(method, request, { principal: { ...principal, ...as } });
  const writeAll = async (entries, as) => (await call(writeEntries, { entries }, as)).results;
  const get = async (request, as) => (await call(getEntry, request, as)).entry;
  async function write(entry, as) {
    const [{ id, error }] = await writeAll([entry], as);
    if (error) throw fromFailure(error);
    return get({ id }, as);
  }
  async function frames(id, method = getChain, as = {}, omitContent = false) {
    const all = [];
    const options = { principal: { ...principal, ...as } };
    for await (const frame of hub.peer.stream(method, { id, omitContent }, options)) all.push(frame);
    return all;
  }
  const chain = async (id, as) => (await frames(id, getChain, as)).flatMap((frame) => frame.entries);
  const descendants = async (id, as) => (await frames(id, getDescendants, as)).flatMap((frame) => frame.entries);
  const idsOf = (entries) => entries.map((entry) => entry.id);
  /** Entries e1 to e`count`, whose parents are an expression of `n`. */
  const load = (count, parents) =>
    sql`insert into context_entries
          (namespace, id, parent_ids, type, author, task_id, trace_id, tags, summary, content, bytes, created_at_ms,
           project, retention, terms)
        select ${principal.namespace}, 'e' || n, ${sql.raw(parents)}, 'note', 'a', '', '', '{}', '', n::text, 300, 1,
          '', ${Retention.PERMANENT}, ''
        from generate_series(1, ${count}::int) n`.execute(hub.db);
  const numbered = (count) => Array.from({ length: count }, (_, n) => `e${n + 1}`);

  test("an entry reads back as it was written, with its defaults and its author", async () => {
    const bare = await write({});
    expect(bare).toMatchObject({ type: "note", author: "研究员", taskId: "", traceId: "", parentIds: [] });
    expect(jsonOf(bare.content)).toBe("null");
    expect(Math.abs(Number(bare.createdAtMs) - Date.now())).toBeLessThan(600_000);

    const attempt = { taskId: "task-1", fence: "7", traceId: "a".repeat(32) };
    const tags = ["a,b", '"', "\\", "NULL", "{标签}"];
    const request = { type: "决定", content: toPayload("[1]"), summary: "一行\n'两行'", tags, parentIds: [bare.id] };
    const full = await write(request, { identity: "writer", attempt });
    expect(full).toMatchObject({ ...request, author: "writer", taskId: "task-1", traceId: attempt.traceId });
    expect(await get({ id: full.id })).toEqual(full);
    expect(await chain(full.id)).toEqual([bare, full]);
    expect(await get({ id: full.id, omitContent: true })).toEqual({ ...full, content: undefined });
  });

  test.each([
    '{"b":1, "a":1.0,"a":1e400}',
    "18446744073709551617",
    String.raw`"\u0000 \ud800 \/ \u00e9 \\u0000"`,
    ' \r\n\t"翻译 😀 \u2028 \uffff" ',
  ])("content %j comes back byte for byte", async (json) => {
    const { id } = await write({ content: toPayload(json) });
    expect([await get({ id }), ...(await chain(id))].map((entry) => jsonOf(entry.content))).toEqual([json, json]);
  });

  test("a repeat gives the stored entry, and a different one under its id is refused", async () => {
    const parent = await write({});
    const request = { id: "once", content: toPayload("1"), tags: ["t"], parentIds: [parent.id, parent.id] };
    const [first, ...repeats] = await Promise.all([1, 2, 3, 4].map(() => write(request)));
    expect(first.parentIds).toEqual([parent.id]);
    expect(repeats).toEqual([first, first, first]);
    for (const change of [
      { content: toPayload("1.0") },
      { type: "x" },
      { summary: "x" },
      { tags: [] },
      { parentIds: [] },
      { project: "x" },
      { retention: Retention.TRANSIENT },
      { visibleTo: {} },
    ]) {
      await expect(write({ ...request, ...change })).rejects.toMatchObject({ reason: "IDEMPOTENCY_CONFLICT" });
    }
    expect(await get({ id: "once" })).toEqual(first);
  });

  test("namespaces share no entries, and an unknown parent stores nothing", async () => {
    await write({ id: "theirs" }, { namespace: `${principal.namespace}-other` });
    const ours = await write({});
    const notFound = { reason: "NOT_FOUND", message: expect.stringContaining('"theirs"') };
    await expect(get({ id: "theirs" })).rejects.toMatchObject(notFound);
    await expect(chain("theirs")).rejects.toMatchObject(notFound);
    await expect(write({ id: "child", parentIds: [ours.id, "theirs"] })).rejects.toMatchObject(notFound);
    await expect(write({ id: "child", parentIds: ["child"] })).rejects.toMatchObject({ reason: "NOT_FOUND" });
    await expect(get({ id: "child" })).rejects.toMatchObject({ reason: "NOT_FOUND" });
  });

  const contentOf = (bytes) => toPayload(JSON.stringify("x".repeat(bytes - 2)));
  test.each([
    ["malformed content", { content: toPayload("{") }, "INVALID_ARGUMENT", /content is not JSON/],
    ["large content", { content: contentOf(defaultLimits.maxInlinePayloadBytes + 1) }, "TOO_LARGE", /524289.*524288/],
    ["a long summary", { summary: "x".repeat(maxSummaryBytes + 1) }, "TOO_LARGE", /summary is 4097/],
    ["NUL in a summary", { summary: "\0" }, "INVALID_ARGUMENT", /summary holds a NUL/],
    ["NUL in a type", { type: "\0" }, "INVALID_ARGUMENT", /type .* control/],
    ["an empty tag", { tags: [""] }, "INVALID_ARGUMENT", /tag is empty/],
    ["many tags", { tags: numbered(33) }, "TOO_LARGE", /33 tags/],
    ["many parents", { parentIds: numbered(maxParents + 1) }, "TOO_LARGE", /1001 parents/],
    ["a project's retention with no project", { retention: Retention.PROJECT }, "INVALID_ARGUMENT", /needs a project/],
    ["an unknown retention", { retention: 9 }, "INVALID_ARGUMENT", /retention 9/],
    ["a line break in a reader", { visibleTo: { names: ["a\nb"] } }, "INVALID_ARGUMENT", /visibleTo .* control/],
    ["a key outside a handler", { key: "k" }, "INVALID_ARGUMENT", /within the task/],
    ["a malformed id", { id: "a b" }, "INVALID_ARGUMENT", /"a b" is not an id/],
    ["a malformed parent", { parentIds: ["\0"] }, "INVALID_ARGUMENT", /parent .* is not an id/],
  ])("refuses %s", async (_, request, reason, message) => {
    await expect(write(request)).rejects.toMatchObject({ reason, message: expect.stringMatching(message) });
  });

  test("a walk up or down gives each entry once, in the order of writing", async () => {
    const graphs = fc.array(fc.array(fc.nat(), { maxLength: 3 }), { minLength: 1, maxLength: 12, size: "max" });
    const property = fc.asyncProperty(graphs, async (graph) => {
      const ids = [];
      const lineages = [];
      for (const picks of graph) {
        const parents = ids.length === 0 ? [] : picks.map((pick) => pick % ids.length);
        const { id } = await write({ id: randomUUID(), parentIds: parents.map((parent) => ids[parent]) });
        ids.push(id);
        lineages.push(new Set([id, ...parents.flatMap((parent) => [...lineages[parent]])]));
      }
      expect(idsOf(await chain(ids.at(-1)))).toEqual(ids.filter((id) => lineages.at(-1).has(id)));
      expect(idsOf(await descendants(ids[0]))).toEqual(ids.filter((_, n) => n > 0 && lineages[n].has(ids[0])));
    });
    await fc.assert(property, { seed: 8478, numRuns: 15 });
  });

  test("reads a ladder of diamonds 10,000 deep, whose paths could never be counted", async () => {
    await load(10_000, "array(select 'e' || p from unnest(array[n - 1, n - 2]) p where p > 0)");
    expect(idsOf(await chain("e10000"))).toEqual(numbered(10_000));
    expect(idsOf(await descendants("e1"))).toEqual(numbered(10_000).slice(1));
  });

  test("an entry may have 1,000 parents", async () => {
    await load(maxParents + 1, "case when n > 1 then array['e1'] else '{}' end");
    await write({ id: "join", parentIds: numbered(maxParents + 1).slice(1) });
    expect(idsOf(await chain("join"))).toEqual([...numbered(maxParents + 1), "join"]);
    expect(idsOf(await descendants("e1"))).toEqual([...numbered(maxParents + 1).slice(1), "join"]);
  });

  test("a chain of the largest entries comes in frames that fit a message", async () => {
    const content = contentOf(defaultLimits.maxInlinePayloadBytes);
    const ids = numbered(9);
    for (const [n, id] of ids.entries()) await write({ id, content, parentIds: ids.slice(0, n) });
    const all = await frames("e9");
    for (const frame of all) expect(toBinary(GetChainResponseSchema, frame).length).toBeLessThan(maxMessageBytes);
    const entries = all.flatMap((frame) => frame.entries);
    expect(idsOf(entries)).toEqual(ids);
    expect(entries.every((entry) => jsonOf(entry.content) === content.body.value)).toBe(true);
    expect(await frames("e9", getChain, {}, true)).toHaveLength(1);
    expect(await frames("e1", getDescendants, {}, true)).toHaveLength(1);
  });

  test("in one call a bad entry fails alone, with those that build on it, and a later one may name an earlier", async () => {
    const results = await writeAll([
      { id: "a", project: "p" },
      { id: "bad", content: toPayload("{") },
      { id: "orphan", parentIds: ["bad"] },
      { id: "b", parentIds: ["a"] },
      { id: "a", project: "p" },
      { id: "a", summary: "other" },
    ]);
    expect(results.map(({ error, duplicate }) => error?.reason ?? duplicate)).toEqual([
      false,
      "INVALID_ARGUMENT",
      "NOT_FOUND",
      false,
      true,
      "IDEMPOTENCY_CONFLICT",
    ]);
    expect(await chain("b")).toMatchObject([{ id: "a" }, { id: "b", project: "p" }]);
    await expect(get({ id: "orphan" })).rejects.toMatchObject({ reason: "NOT_FOUND" });
    await expect(writeAll(Array(1001).fill({}))).rejects.toMatchObject({ reason: "TOO_LARGE" });
  });

  test("calls that race with the same ids in opposite orders store each once", async () => {
    const entries = numbered(200).map((id) => ({ id }));
    const results = await Promise.all([entries, entries.toReversed(), entries].map((order) => writeAll(order)));
    expect(results.flat().filter(({ error }) => error)).toEqual([]);
    expect(idsOf(results.flat().filter(({ duplicate }) => !duplicate)).sort()).toEqual(numbered(200).sort());
  });

  test("the first entry under a task's key stands, and another task's is its own", async () => {
    const as = (taskId, fence) => ({ attempt: { taskId, fence } });
    const first = await write({ key: "k", content: toPayload("1") }, as("t1", "1"));
    expect(await write({ key: "k", content: toPayload("2") }, as("t1", "2"))).toEqual(first);
    expect((await write({ key: "k" }, as("t2", "3"))).id).not.toBe(first.id);
  });

  test("retention sets when an entry expires", async () => {
    const kept = async (entry) => {
      const { retention, createdAtMs, expiresAtMs } = await write(entry);
      return [retention, expiresAtMs && Number(expiresAtMs - createdAtMs)];
    };
    const { PERMANENT, PROJECT, TRANSIENT } = Retention;
    expect(await kept({})).toEqual([PERMANENT, 0n]);
    expect(await kept({ retention: TRANSIENT })).toEqual([TRANSIENT, defaultLimits.transientRetentionMs]);
    expect(await kept({ retention: PROJECT, project: "p" })).toEqual([PROJECT, 0n]);
    expect(await kept({ type: "partial_result" })).toEqual([TRANSIENT, defaultLimits.partialResultRetentionMs]);
    expect(await kept({ type: "partial_result", retention: PERMANENT })).toEqual([PERMANENT, 0n]);
  });

  test("an entry's project is its own, its task's or a parent's, in that order", async () => {
    await writeAll([{ id: "none" }, { id: "parent", project: "parent's" }]);
    const attempt = { taskId: "t", fence: "1", project: "task's" };
    const parentIds = ["none", "parent"];
    expect((await write({ parentIds, project: "own" }, { attempt })).project).toBe("own");
    expect((await write({ parentIds }, { attempt })).project).toBe("task's");
    expect((await write({ parentIds })).project).toBe("parent's");
  });

  describe("an entry with an audience", () => {
    const outsider = { identity: "outsider" };
    const secret = { type: "pay", content: toPayload('"9"'), summary: "s", tags: ["t"], project: "merger" };
    const visibleTo = { names: ["审计"] };
    const placeOf = (id, ...parentIds) => create(EntrySchema, { id, parentIds, hidden: true });
    beforeEach(() => writeAll([{ id: "goal" }, { id: "secret", ...secret, visibleTo, parentIds: ["goal"] }]));

    test("is read by its author and by those named, and refused to others", async () => {
      for (const as of [{}, { identity: "审计" }]) {
        expect(await get({ id: "secret" }, as)).toMatchObject({ ...secret, visibleTo });
        expect(await descendants("goal", as)).toMatchObject([secret]);
      }
      const denied = { reason: "PERMISSION_DENIED" };
      await expect(get({ id: "secret" }, outsider)).rejects.toMatchObject(denied);
      await expect(call(eraseEntry, { id: "secret" }, outsider)).rejects.toMatchObject(denied);
      expect(await get({ id: "secret", allowHidden: true }, outsider)).toEqual(placeOf("secret", "goal"));
    });

    test("shows others only its place, and only between entries that they see", async () => {
      expect(await descendants("goal", outsider)).toEqual([]);
      const report = await write({ parentIds: ["secret"] }, outsider);
      expect(report.project).toBe("");
      expect(await chain(report.id, outsider)).toEqual([await get({ id: "goal" }), placeOf("secret", "goal"), report]);
      expect(await descendants("goal", outsider)).toEqual([placeOf("secret", "goal"), report]);
    });

    test("answers a right guess at it as it does a wrong one", async () => {
      const right = { id: "secret", ...secret, visibleTo, parentIds: ["goal"] };
      const [hit, miss] = await writeAll([right, { ...right, summary: "other" }], outsider);
      expect(hit.error.reason).toBe("IDEMPOTENCY_CONFLICT");
      expect(miss).toEqual(hit);
    });

    test("is not read by one caller with no identity because another wrote it", async () => {
      const nobody = { identity: "anonymous" };
      await writeAll([{ id: "unsigned", visibleTo, parentIds: ["goal"] }], nobody);
      await expect(get({ id: "unsigned" }, nobody)).rejects.toMatchObject({ reason: "PERMISSION_DENIED" });
      expect(await descendants("goal", nobody)).toEqual([]);
      const [near, far] = await writeAll([{ id: "unsigned" }, { id: "unsigned", content: toPayload("1") }], nobody);
      expect(near).toEqual(far);
    });
  });

  test("an erased entry keeps its place and nothing that it said", async () => {
    const said = { content: toPayload('"private"'), summary: "private", tags: ["private"] };
    await writeAll([{ id: "a" }, { id: "b", ...said, parentIds: ["a"] }, { id: "c", parentIds: ["b"] }]);
    await call(eraseEntry, { id: "b" });
    const erased = await get({ id: "b" });
    expect(erased.erasedAtMs).toBeGreaterThan(0n);
    await call(eraseEntry, { id: "b" });
    expect(await chain("c")).toMatchObject([{ id: "a" }, erased, { id: "c" }]);
    const { rows } =
      await sql`select e::text as row from context_entries e where namespace = ${principal.namespace}`.execute(hub.db);
    expect(rows.map(({ row }) => row.includes("privat"))).toEqual([false, false, false]);
  });
}
