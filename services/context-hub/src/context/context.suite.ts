import { randomUUID } from "node:crypto";
import { defaultLimits, jsonOf, maxMessageBytes, toPayload } from "@agent-reach/protocol";
import { ContextService, GetChainResponseSchema } from "@agent-reach/protocol/context";
import { toBinary } from "@bufbuild/protobuf";
import fc from "fast-check";
import { sql } from "kysely";
import { beforeEach, expect, test } from "vitest";
import { maxParents, maxSummaryBytes } from "./draft.ts";

/** `hub` has `peer`, and `db` for loading lineages too large to write one by one. */
export function contextSuite(hub) {
  const principal = { namespace: "", identity: "研究员" };
  beforeEach(() => {
    principal.namespace = randomUUID();
  });

  const { writeEntry, getEntry, getChain } = ContextService.method;
  const write = async (request, as = {}) =>
    (await hub.peer.unary(writeEntry, request, { principal: { ...principal, ...as } })).entry;
  const get = async (request) => (await hub.peer.unary(getEntry, request, { principal })).entry;
  async function frames(id) {
    const all = [];
    for await (const frame of hub.peer.stream(getChain, { id }, { principal })) all.push(frame);
    return all;
  }
  const chain = async (id) => (await frames(id)).flatMap((frame) => frame.entries);
  const idsOf = (entries) => entries.map((entry) => entry.id);
  /** Entries e1 to e`count`, whose parents are an expression of `n`. */
  const load = (count, parents) =>
    sql`insert into context_entries
          (namespace, id, parent_ids, type, author, task_id, trace_id, tags, summary, content, bytes, created_at_ms)
        select ${principal.namespace}, 'e' || n, ${sql.raw(parents)}, 'note', 'a', '', '', '{}', '', n::text, 300, 1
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
    ["a malformed id", { id: "a b" }, "INVALID_ARGUMENT", /"a b" is not an id/],
    ["a malformed parent", { parentIds: ["\0"] }, "INVALID_ARGUMENT", /parent .* is not an id/],
  ])("refuses %s", async (_, request, reason, message) => {
    await expect(write(request)).rejects.toMatchObject({ reason, message: expect.stringMatching(message) });
  });

  test("a chain is the entry and its ancestors, each once, in the order of writing", async () => {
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
    });
    await fc.assert(property, { seed: 8478, numRuns: 15 });
  });

  test("reads a ladder of diamonds 10,000 deep, whose paths could never be counted", async () => {
    await load(10_000, "array(select 'e' || p from unnest(array[n - 1, n - 2]) p where p > 0)");
    expect(idsOf(await chain("e10000"))).toEqual(numbered(10_000));
  });

  test("an entry may have 1,000 parents", async () => {
    await load(maxParents + 1, "case when n > 1 then array['e1'] else '{}' end");
    await write({ id: "join", parentIds: numbered(maxParents + 1).slice(1) });
    expect(idsOf(await chain("join"))).toEqual([...numbered(maxParents + 1), "join"]);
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
  });
}
