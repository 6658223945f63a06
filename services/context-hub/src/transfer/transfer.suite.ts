import { randomUUID } from "node:crypto";
import { toPayload } from "@agent-reach/protocol";
import { BoardService } from "@agent-reach/protocol/board";
import { CleanUpService } from "@agent-reach/protocol/clean-up";
import { ContextService, Retention } from "@agent-reach/protocol/context";
import { ProjectService } from "@agent-reach/protocol/project";
import { ImportOutcome, TransferService } from "@agent-reach/protocol/transfer";
import { sql } from "kysely";
import { beforeEach, describe, expect, test } from "vitest";
import { stepEntries } from "./export.ts";

const { planExport, readExport, endExport, importEntries, importBoardChanges } = TransferService.method;
const { writeEntries, getEntry, eraseEntry } = ContextService.method;
const { ADDED, UNCHANGED, FILLED, ERASED, UNCOMPARED } = ImportOutcome;

export function transferSuite(hub) {
  describe("transfer", () => {
    const principal = { namespace: "", identity: "reader" };
    beforeEach(() => {
      principal.namespace = randomUUID();
    });

    const call = (method, request, identity = principal.identity) =>
      hub.peer.unary(method, request, { principal: { ...principal, identity } });
    const write = (entries) => call(writeEntries, { entries }, "author");
    async function exported(scope = {}, exportId = randomUUID()) {
      while (!(await call(planExport, { exportId, ...scope })).planned);
      const all = [];
      let after = 0n;
      do {
        const { entries, next } = await call(readExport, { exportId, after });
        all.push(...entries);
        after = next;
      } while (after !== 0n);
      return all;
    }
    const outline = (entries) => entries.map(({ id, hidden }) => (hidden ? `(${id})` : id)).join(" ");
    const entry = (id, more = {}) => ({ id, author: "a", createdAtMs: 5n, retention: Retention.PERMANENT, ...more });
    async function answerTo(method, request) {
      const { refusal, outcomes } = await call(method, request);
      return refusal ? `${refusal.index} ${refusal.error.reason} ${refusal.error.message}` : outcomes;
    }
    const imported = (entries, checkOnly = false) => answerTo(importEntries, { entries, checkOnly });

    test("a scope brings its ancestors, and a hidden entry only where a visible one needs it", async () => {
      const hidden = { visibleTo: { names: ["other"] }, content: toPayload('"secret"'), project: "p" };
      await write([
        { id: "root" },
        { id: "h1", parentIds: ["root"], ...hidden },
        { id: "h2", parentIds: ["h1"], ...hidden },
        { id: "leaf", parentIds: ["h2"], project: "p" },
        { id: "unneeded", parentIds: ["leaf"], ...hidden },
        { id: "apart", project: "q" },
      ]);
      const all = await exported();
      expect(outline(all)).toBe("root (h1) (h2) leaf apart");
      expect(all[1]).toMatchObject({ parentIds: ["root"], author: "", project: "", createdAtMs: 0n });
      expect(all[1].content).toBeUndefined();
      expect(outline(await exported({ project: "p" }))).toBe("root (h1) (h2) leaf");
      expect(outline(await exported({ ids: ["apart", "root", "apart"] }))).toBe("root apart");
      await expect(exported({ project: "qq" })).rejects.toThrow('the nearest is "q"');
      await expect(exported({ ids: ["root", "h1"] })).rejects.toMatchObject({ reason: "PERMISSION_DENIED" });
      await expect(exported({ ids: ["nope", "root"] })).rejects.toThrow('"nope" is not in the namespace');
    });

    test("a parent that commits behind a plan's progress still comes before its child", async () => {
      await sql`
        insert into context_entries (namespace, id, parent_ids, type, author, task_id, trace_id, tags, summary, content,
          bytes, created_at_ms, project, retention, terms)
        select ${principal.namespace}, 'e' || n, '{}', 'note', 'a', '', '', '{}', '', '1', 100, 10 * n, '', 3, ''
        from generate_series(1, ${stepEntries + 2}::int) n`.execute(hub.db);
      const exportId = randomUUID();
      expect((await call(planExport, { exportId })).planned).toBe(false);
      await expect(call(readExport, { exportId })).rejects.toMatchObject({ reason: "NOT_FOUND" });
      await imported([
        entry("late"),
        entry("child", { parentIds: ["late"], createdAtMs: BigInt(10 * stepEntries + 5) }),
      ]);
      await write([{ id: "after-the-start" }]);
      const all = await exported({}, exportId);
      expect(all).toHaveLength(stepEntries + 4);
      expect(outline(all.slice(-2))).toBe("late child");

      await expect(call(readExport, { exportId }, "another")).rejects.toMatchObject({ reason: "NOT_FOUND" });
      const [{ number }] = await hub.db.selectFrom("exports").select("number").where("id", "=", exportId).execute();
      await call(endExport, { exportId });
      const left = hub.db.selectFrom("export_entries").select("seq").where("export_number", "=", number).limit(1);
      await expect.poll(() => left.execute()).toEqual([]);
    });

    test("a placeholder is hidden from all, and is filled in without losing its place", async () => {
      const placeholder = { id: "h", parentIds: ["root"], hidden: true };
      const whole = entry("h", { parentIds: ["root"], content: toPayload("[1,\n2]"), tags: ["t"], summary: "found" });
      const first = [entry("root"), placeholder, entry("leaf", { parentIds: ["h"] })];
      expect(await imported(first)).toEqual([ADDED, ADDED, ADDED]);
      for (const identity of ["reader", "anonymous"]) {
        await expect(call(getEntry, { id: "h" }, identity)).rejects.toMatchObject({ reason: "PERMISSION_DENIED" });
      }
      expect(await imported([{ ...whole, parentIds: [] }])).toMatch(/^0 IDEMPOTENCY_CONFLICT .*its parents/);
      const twice = await Promise.all([imported([whole]), imported([whole])]);
      expect(twice.flat().sort()).toEqual([UNCHANGED, FILLED]);
      expect(await imported(first)).toEqual([UNCHANGED, UNCHANGED, UNCHANGED]);
      expect(await exported()).toMatchObject([{ id: "root" }, { ...whole, expiresAtMs: 0n }, { id: "leaf" }]);
    });

    test("a filled placeholder is kept with its project as any other entry is", async () => {
      const bound = (id) => entry(id, { retention: Retention.PROJECT, project: "p" });
      await imported(["early", "late"].map((id) => ({ id, hidden: true })));
      await imported([bound("early")]);
      await call(ProjectService.method.closeProject, { name: "p" });
      expect(await imported([bound("late")])).toMatch(/^0 REJECTED/);
      expect(await imported([bound("early")])).toEqual([UNCHANGED]);
      expect((await call(CleanUpService.method.listDueEntries, {})).entries).toMatchObject([{ id: "early" }]);
    });

    test("an erasure is carried over, and never undone", async () => {
      const whole = (id) => entry(id, { content: toPayload("1"), summary: "s" });
      await imported([whole("here"), whole("there")]);
      await call(eraseEntry, { id: "here" });
      expect(await imported([whole("here"), entry("there", { erasedAtMs: 9n })])).toEqual([UNCHANGED, ERASED]);
      const gone = { content: toPayload("null"), summary: "" };
      expect(await exported()).toMatchObject([gone, { ...gone, erasedAtMs: 9n }]);
    });

    test("an import tells nothing of a hidden entry's content", async () => {
      const guess = (json) => [entry("h", { content: toPayload(json), visibleTo: { names: ["other"] } })];
      await imported(guess("1"));
      expect([await imported(guess("1")), await imported(guess("2"))]).toEqual([[UNCOMPARED], [UNCOMPARED]]);
    });

    test("an expired entry is not looked at by clean-up while its children may still come", async () => {
      await imported([entry("old", { retention: Retention.TRANSIENT, expiresAtMs: 6n })]);
      const queue = hub.db.selectFrom("clean_up_entries").select("look_at_ms");
      const [{ look_at_ms }] = await queue.where("namespace", "=", principal.namespace).execute();
      expect(look_at_ms).toBeGreaterThan(Date.now());
    });

    test.each([
      [entry("there", { content: toPayload("1.0") }), /IDEMPOTENCY_CONFLICT .*its content/],
      [entry("there", { content: toPayload("1"), author: "b" }), /IDEMPOTENCY_CONFLICT .*its author/],
      [entry("new"), /given twice/],
      [entry("x", { parentIds: ["x"] }), /NOT_FOUND the parent entry/],
      [
        entry("x", { content: { body: { case: "blob", value: { blob: { id: "0".repeat(64) } } } } }),
        /NOT_FOUND the blob/,
      ],
      [entry("x", { content: toPayload("{") }), /is not JSON/],
      [entry("x", { author: "" }), /the author is empty/],
      [entry("x", { createdAtMs: 0n }), /time is 0/],
      [entry("x", { expiresAtMs: 9n }), /is not transient/],
      [entry("x", { erasedAtMs: 9n, summary: "s" }), /is erased, and still has/],
      [entry("x", { retention: Retention.PROJECT, project: "closed" }), /REJECTED/],
    ])("a bad entry refuses its whole call: %$", async (bad, expected) => {
      const closed = { namespace: principal.namespace, name: "closed", closed_at_ms: 1 };
      await hub.db.insertInto("closed_projects").values(closed).execute();
      await imported([entry("there", { content: toPayload("1") })]);
      const answer = await imported([entry("new"), bad]);
      expect(answer).toMatch(/^1 /);
      expect(answer).toMatch(expected);
      await expect(call(getEntry, { id: "new" })).rejects.toMatchObject({ reason: "NOT_FOUND" });
    });

    test("a board takes changes that continue its history, and no others", async () => {
      const change = (revision, key, version, valueJson) => ({
        revision: BigInt(revision),
        key,
        version: BigInt(version),
        valueJson,
        author: "a",
        changedAtMs: 5n,
      });
      const send = (changes, checkOnly = false) => answerTo(importBoardChanges, { project: "p", changes, checkOnly });
      const values = async () => (await call(BoardService.method.listBoardValues, { project: "p" })).changes;
      const history = [change(1, "a", 1, "1"), change(2, "b", 1, "2"), change(3, "a", 2, undefined)];
      expect(await send(history.slice(1), true)).toEqual([ADDED, ADDED]);
      expect(await send(history.slice(1))).toMatch(/^0 INVALID_ARGUMENT .*revision 2 where 1 is next/);
      const twice = await Promise.all([send(history.slice(0, 1)), send(history.slice(0, 1))]);
      expect(twice.flat().sort()).toEqual([ADDED, UNCHANGED]);
      expect(await send([history[1], change(3, "a", 3, "1")])).toMatch(/^1 .*version 3 where 2 is next/);
      expect(await values()).toMatchObject([history[0]]);
      expect(await send(history)).toEqual([UNCHANGED, ADDED, ADDED]);
      expect(await values()).toMatchObject([history[1]]);

      const set = { project: "p", key: "a", action: { case: "valueJson", value: "3" }, ifVersion: 0n };
      expect((await call(BoardService.method.writeBoard, set)).change).toMatchObject({ version: 3n, revision: 4n });
      expect(await send(history)).toEqual([UNCHANGED, UNCHANGED, UNCHANGED]);
      expect(await send([...history, change(4, "b", 2, "3")], true)).toMatch(/^3 VERSION_CONFLICT/);
    });
  });
}
