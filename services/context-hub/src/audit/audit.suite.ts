import { randomUUID } from "node:crypto";
import { defaultLimits } from "@agent-reach/protocol";
import { AuditStoreService } from "@agent-reach/protocol/audit";
import { HistoryService } from "@agent-reach/protocol/history";
import { TaskState } from "@agent-reach/protocol/task";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { maxScannedRows } from "./search.ts";
import { expireLines } from "./store.ts";

export function auditSuite(hub) {
  const { storeAuditLines, searchAudit } = AuditStoreService.method;
  function inNamespace() {
    const namespace = randomUUID();
    const options = { principal: { namespace, identity: "router" } };
    const stored = (line) => ({
      namespace,
      line: { atMs: BigInt(Date.now()), ...line, id: `${line.id}-${namespace}` },
    });
    return {
      namespace,
      archive: (task) => hub.peer.unary(HistoryService.method.archiveTasks, { tasks: [task] }, options),
      store: (...lines) => hub.peer.unary(storeAuditLines, { lines: lines.map(stored) }, options),
      search: (request = {}) => hub.peer.unary(searchAudit, { limit: 10, ...request }, options),
    };
  }

  test("a line that is stored again keeps its greatest count, and any text", async () => {
    const { store, search } = inNamespace();
    for (const count of [2n, 7n, 3n]) await store({ id: "a", count, capability: "nul\0'" });
    expect((await search()).lines).toMatchObject([{ count: 7n, capability: "nul\0'" }]);
  });

  test("a task that takes the id of one in history is found too, and a repeat is not", async () => {
    const { archive, search } = inNamespace();
    const now = BigInt(Date.now());
    const [first, second] = [1n, 2n].map((n) => ({
      id: "a",
      createdAtMs: now + n,
      endedAtMs: now + n,
      record: `${n}`,
    }));
    for (const task of [first, first, second, second]) await archive(task);
    expect((await search()).tasks.map(({ record }) => record)).toEqual(["2", "1"]);
  });

  test("one page finds the tasks of a caller, an outcome or a pattern behind any number of others", async () => {
    const { namespace, archive, search } = inNamespace();
    const old = BigInt(Date.now() - 60_000);
    const task = { createdAtMs: old, endedAtMs: old, capability: "a.b", caller: "ann", state: TaskState.FAILED };
    await archive({ ...task, id: "own", owner: "ann" });
    await archive({ ...task, id: "for-ann", owner: "ann", caller: "bob", state: TaskState.TIMED_OUT });
    await archive({ ...task, id: "by-ann", owner: "bob", capability: "a.b.c", state: TaskState.SUCCEEDED });
    for (let from = 1; from <= maxScannedRows + 1; from += 2_000) {
      await sql`
      insert into task_history (
        created_at_ms, ended_at_ms, state, namespace, id, capability, agent, trace_id, record, input, output
      )
      select ${old}::int8 + n, ${old}::int8 + n, ${TaskState.SUCCEEDED}, ${namespace}, n, 'busy', '', '', '', '', ''
      from generate_series(${from}::int4, ${from + 1_999}::int4) n`.execute(hub.db);
    }
    async function found(filter) {
      const { tasks, horizon } = await search({ filter });
      return [tasks.map(({ id }) => id), horizon];
    }
    expect(await found({ identity: "ann" })).toEqual([["own", "by-ann"], undefined]);
    expect(await found({ outcomes: ["failed", "timed_out"] })).toEqual([["own", "for-ann"], undefined]);
    expect(await found({ capability: "a.*", identity: "bob" })).toEqual([["for-ann"], undefined]);
  });

  test("lines past their retention are removed", async () => {
    const { store, search } = inNamespace();
    const aged = (ms) => BigInt(Date.now() - defaultLimits.auditRetentionMs - ms);
    await store({ id: "a", act: "old", atMs: aged(3_600_000) }, { id: "b", act: "kept", atMs: aged(-3_600_000) });
    await expireLines(hub.db, defaultLimits, new AbortController().signal);
    expect((await search()).lines).toMatchObject([{ act: "kept" }]);
  });

  test("a page reads a bounded number of rows, and says where to go on", async () => {
    const { namespace, store, search } = inNamespace();
    const now = Date.now();
    await store({ id: "a", identity: "rare", atMs: BigInt(now - 2 * maxScannedRows) });
    await sql`
      insert into audit_lines select ${now}::int8 - n, 0, ${namespace}::text || n, ${namespace}, '', '', 'busy', '', '', '', '', ''
      from generate_series(1, ${maxScannedRows + 5}::int4) n`.execute(hub.db);
    const filter = { identity: "rare" };
    const first = await search({ filter });
    const second = await search({ filter, after: first.horizon });
    expect([first.lines, second.lines, second.horizon]).toMatchObject([[], [filter], undefined]);
  });
}
