import { randomUUID } from "node:crypto";
import { defaultLimits, maxMessageBytes } from "@agent-reach/protocol";
import { BoardService, ListBoardValuesResponseSchema } from "@agent-reach/protocol/board";
import { createLog, Loops, localPeer } from "@agent-reach/service-kit";
import { toBinary } from "@bufbuild/protobuf";
import fc from "fast-check";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { boardRoute } from "./route.ts";

export function boardSuite(hub) {
  describe("board", () => {
    const principal = { namespace: "", identity: "研究员" };
    beforeEach(() => {
      principal.namespace = randomUUID();
    });

    const { writeBoard, getBoardValue, listBoardValues, listBoardHistory, watchBoard } = BoardService.method;
    const call = (method, request, as = {}) =>
      hub.peer.unary(method, { project: "p", ...request }, { principal: { ...principal, ...as } });
    const write = async (key, action, more, as) => (await call(writeBoard, { key, action, ...more }, as)).change;
    const set = (key, value, more = {}, as = {}) => write(key, { case: "valueJson", value }, more, as);
    const remove = (key, more = {}) => write(key, { case: "delete", value: true }, more, {});
    const get = async (key, more = {}) => (await call(getBoardValue, { key, ...more })).change;
    const refusal = (reason, words = "") => ({ reason, message: expect.stringContaining(words) });

    /** Another replica, which counts its queries. */
    function replica(limits = {}) {
      const log = createLog("warn");
      const loops = new Loops(log);
      const counted = { queries: 0, stop: () => loops.stop() };
      const db = hub.db.withPlugin({
        transformQuery: ({ node }) => node,
        async transformResult({ result }) {
          counted.queries++;
          return result;
        },
      });
      const peer = localPeer([boardRoute({ db, log, loops, limits: { ...defaultLimits, ...limits } })]);
      onTestFinished(counted.stop);
      const watch = (request = {}) =>
        peer.stream(watchBoard, { project: "p", ...request }, { principal })[Symbol.asyncIterator]();
      return Object.assign(counted, { watch });
    }
    async function take(stream, count) {
      const changes = [];
      while (changes.length < count) changes.push(...(await stream.next()).value.changes);
      return changes;
    }

    test("any run of sets and deletes does what a model of versions says", async () => {
      const step = fc.record({
        key: fc.constantFrom("a", "b"),
        deletes: fc.boolean(),
        ifVersion: fc.option(fc.nat(3), { nil: undefined }),
      });
      const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 14 }), async (steps) => {
        principal.namespace = randomUUID();
        const model = { a: { version: 0, value: undefined }, b: { version: 0, value: undefined } };
        let revision = 0;
        for (const [n, { key, deletes, ifVersion }] of steps.entries()) {
          const known = model[key];
          const more = { ifVersion: ifVersion === undefined ? undefined : BigInt(ifVersion) };
          const outcome = await (deletes ? remove(key, more) : set(key, `${n}`, more)).catch((error) => error.reason);
          const absent = known.value === undefined;
          if (![undefined, known.version, absent && 0].includes(ifVersion)) expect(outcome).toBe("VERSION_CONFLICT");
          else if (deletes && absent) expect(outcome).toBeUndefined();
          else {
            expect(outcome).toMatchObject({ version: BigInt(++known.version), revision: BigInt(++revision) });
            known.value = deletes ? undefined : `${n}`;
          }
          expect((await get(key))?.valueJson).toBe(known.value);
        }
      });
      await fc.assert(property, { seed: 4, numRuns: 8 });
    });

    test("a conflict names the current version", async () => {
      await expect(set("k", "1", { ifVersion: 2n })).rejects.toMatchObject(refusal("VERSION_CONFLICT", "never set"));
      await set("k", "1");
      await expect(set("k", "2", { ifVersion: 0n })).rejects.toThrow("is at version 1, not 0");
      await remove("k");
      await expect(set("k", "2", { ifVersion: 1n })).rejects.toThrow("deleted by version 2");
    });

    test("names and values stay as they are, and a change says who made it", async () => {
      const attempt = { taskId: "task-1", fence: "7", traceId: "a".repeat(32) };
      const value = ' {"id": 18446744073709551617,\r\n "r": 1.0, "z": "\\u0000"} ';
      for (const name of ["*", "a.b", "%_\\'\"", "NULL", " ", `${"译".repeat(85)}x`]) {
        await set(name, value, { project: name }, { identity: "writer", attempt });
        const expected = { key: name, valueJson: value, author: "writer", taskId: "task-1", traceId: attempt.traceId };
        expect((await call(listBoardValues, { project: name })).changes).toMatchObject([expected]);
      }
      expect((await call(listBoardValues, { project: "*" }, { namespace: "other" })).changes).toEqual([]);
    });

    test.each([
      ["an empty key", "", "1", {}, "INVALID_ARGUMENT"],
      ["a key of 257 bytes", "k".repeat(257), "1", {}, "TOO_LARGE"],
      ["a line break in a project", "k", "1", { project: "a\nb" }, "INVALID_ARGUMENT"],
      ["a value that is not JSON", "k", "{", {}, "INVALID_ARGUMENT"],
      ["a value past the limit", "k", "1".repeat(defaultLimits.maxInlinePayloadBytes + 1), {}, "TOO_LARGE"],
      ["a negative version", "k", "1", { ifVersion: -1n }, "INVALID_ARGUMENT"],
      ["no action", "k", "1", { action: undefined }, "INVALID_ARGUMENT"],
    ])("%s is refused", async (_, key, value, more, reason) => {
      await expect(set(key, value, more)).rejects.toMatchObject({ reason });
      expect((await call(listBoardValues, {})).revision).toBe(0n);
    });

    test("a write that is sent again applies once and succeeds, whatever has happened since", async () => {
      for (const more of [{ writeId: "guarded", ifVersion: 0n }, { writeId: "plain" }]) {
        const [first, ...twins] = await Promise.all([1, 2, 3].map(() => set("k", "1", more)));
        await set("k", "2");
        expect([...twins, await set("k", "1", more)]).toEqual([first, first, first]);
      }
      const removed = await remove("k", { writeId: "gone" });
      expect(await remove("k", { writeId: "gone" })).toEqual(removed);
      expect(removed).toMatchObject({ version: 5n, revision: 5n });
      await expect(set("k", "3", { writeId: "plain" })).rejects.toMatchObject({ reason: "IDEMPOTENCY_CONFLICT" });
    });

    test("a closed project refuses writes but for a repeat, and can be read", async () => {
      const first = await set("k", "1", { writeId: "w" });
      const closed = { namespace: principal.namespace, name: "p", closed_at_ms: 1 };
      await hub.db.insertInto("closed_projects").values(closed).execute();
      await expect(set("k", "2")).rejects.toMatchObject(refusal("REJECTED", "is closed"));
      await expect(remove("k")).rejects.toMatchObject({ reason: "REJECTED" });
      expect(await set("k", "1", { writeId: "w" })).toEqual(first);
      expect((await get("k")).valueJson).toBe("1");
    });

    test("lists and history come in parts that fit a message, and a list's parts are of one moment", async () => {
      const large = JSON.stringify("x".repeat(defaultLimits.maxInlinePayloadBytes - 2));
      for (const key of ["a", "a", "a", "b", "c", "d"]) await set(key, large);
      const first = await call(listBoardValues, {});
      expect(first).toMatchObject({ changes: [{ key: "a" }, { key: "b" }], revision: 6n, more: true });
      expect(toBinary(ListBoardValuesResponseSchema, first).length).toBeLessThan(maxMessageBytes / 2);
      await Promise.all([remove("c"), set("d", "1"), set("e", "1")]);
      expect(await call(listBoardValues, { afterKey: "b", revision: 6n })).toMatchObject({
        changes: [{ key: "c" }, { key: "d", version: 1n }],
        more: false,
      });
      const history = (more) => call(listBoardHistory, { key: "a", ...more });
      expect(await history({})).toMatchObject({ changes: [{ version: 3n }, { version: 2n }], more: true });
      expect(await history({ beforeVersion: 2n })).toMatchObject({ changes: [{ version: 1n }], more: false });
      expect(await history({ limit: 1 })).toMatchObject({ changes: [{ version: 3n }], more: true });
    });

    test("a watch on another replica gets each of many writes made at once, in order", async () => {
      const seen = take(replica().watch(), 60);
      const made = await Promise.all(Array.from({ length: 60 }, (_, n) => set(`k${n % 7}`, `${n}`)));
      const expected = made.map((change, n) => ({ ...change, valueJson: `${n}` }));
      expect(await seen).toEqual(expected.toSorted((a, b) => Number(a.revision - b.revision)));
      expect(await take(replica().watch({ afterRevision: 58n }), 2)).toEqual((await seen).slice(58));
      await expect(replica().watch({ afterRevision: 61n }).next()).rejects.toMatchObject(refusal("NOT_FOUND", "60"));
    });

    test("watchers share their queries, and one that has stopped taking misses nothing", async () => {
      const other = replica();
      await set("k", "1");
      const [slow, ...streams] = Array.from({ length: 200 }, () => other.watch());
      await Promise.all([slow, ...streams].map((stream) => take(stream, 1)));
      other.queries = 0;
      const next = Promise.all(streams.map((stream) => take(stream, 1)));
      await set("k", "2");
      expect((await next).flat().map((change) => change.valueJson)).toEqual(streams.map(() => "2"));
      expect(other.queries).toBeLessThan(streams.length / 2);
      await remove("k");
      expect(await take(slow, 2)).toMatchObject([{ valueJson: "2" }, { version: 3n }]);
    });

    test("a quiet watch gets signs of life, and ends when its replica stops", async () => {
      expect((await replica({ heartbeatMs: 5 }).watch().next()).value.changes).toEqual([]);
      await set("k", "1");
      const other = replica({ heartbeatMs: 600_000 });
      const stream = other.watch();
      await take(stream, 1);
      await Promise.all([expect(stream.next()).rejects.toMatchObject({ reason: "UNAVAILABLE" }), other.stop()]);
    });
  });
}
