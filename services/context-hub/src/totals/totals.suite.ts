import { randomUUID } from "node:crypto";
import { bucketCount, bucketOf, defaultLimits } from "@agent-reach/protocol";
import { Dimension, TotalsService, TotalsStoreService } from "@agent-reach/protocol/totals";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { expireTotals } from "./expiry.ts";
import { resolutionsOf } from "./resolutions.ts";
import { summedColumns } from "./tables.ts";

const [minute, hour, day] = [60_000, 3_600_000, 86_400_000];
const { TIME, CAPABILITY, CALLER, AGENT } = Dimension;

function histogramOf(samples = []) {
  const counts = Array(bucketCount).fill(0);
  for (const ms of samples) counts[bucketOf(ms)]++;
  return counts;
}

export function totalsSuite(hub) {
  function inNamespace() {
    const principal = { namespace: randomUUID(), identity: "router" };
    const changeOf = ({ ago = 0, waits, runs, ...row }) => ({
      namespace: principal.namespace,
      row: { capability: "c", ...row, atMs: BigInt(Date.now() - ago) },
      waitCounts: histogramOf(waits),
      runCounts: histogramOf(runs),
    });
    const send = (replica, sequence, rows) =>
      hub.peer.unary(
        TotalsStoreService.method.addTotals,
        { replica, sequence, changes: rows.map(changeOf) },
        { principal },
      );
    return {
      namespace: principal.namespace,
      send,
      add: (...rows) => send(randomUUID(), 1n, rows),
      get: (request = {}, read = undefined) =>
        hub.peer.unary(TotalsService.method.getTotals, request, {
          principal: { ...principal, grant: read && { tokenId: "t", rights: { read } } },
        }),
    };
  }

  test("the table has a column for each sum and each bucket, and no other", async () => {
    const { rows } = await sql`
      select attname from pg_attribute where attrelid = 'totals'::regclass and atttypid = 'float8'::regtype
      order by attnum`.execute(hub.db);
    expect(rows.map(({ attname }) => attname)).toEqual(summedColumns);
  });

  test("every field is summed, and percentiles come from the summed histograms", async () => {
    const { add, get } = inNamespace();
    expect((await get()).rows).toEqual([]);
    const fields = "submitted found unfound succeeded failed timedOut canceled attempts failedAttempts retries";
    const sums = (times) => ({
      ...Object.fromEntries(
        [...fields.split(" "), "contextHits", "contextMisses"].map((name, at) => [name, BigInt(times * (at + 1))]),
      ),
      usage: { inputTokens: BigInt(times * 2 ** 40), outputTokens: BigInt(times), cost: times * 0.25 },
    });
    await add({ ...sums(1), waits: Array(90).fill(18) });
    await add({ ...sums(2), waits: Array(10).fill(900) }, { capability: "d", runs: [10 * day] });
    const { rows } = await get();
    expect(rows).toMatchObject([{ ...sums(3), wait: { p95Ms: 875 }, run: { p50Ms: 6 * hour } }]);
    expect(rows[0].wait.p50Ms).toBeCloseTo(15 + (5 * 50) / 90);
    const [one] = (await get({ capability: "c" })).rows;
    expect(one).toMatchObject({ ...sums(3), wait: rows[0].wait });
    expect(one.run).toBeUndefined();
  });

  test("a flush that is sent again, at once or late, counts once, and replicas add up", async () => {
    const { send, get } = inNamespace();
    const [a, b] = [randomUUID(), randomUUID()];
    const rows = ["x", "y", "z"].map((capability) => ({ capability, submitted: 1n }));
    await Promise.all([send(a, 1n, rows), send(a, 1n, rows), send(b, 1n, rows.toReversed())]);
    await send(a, 2n, rows);
    await send(a, 1n, rows);
    expect((await get()).rows).toMatchObject([{ submitted: 9n }]);
  });

  test("rows are told apart and filtered by any names, busiest first, within the reader's patterns", async () => {
    const { add, get } = inNamespace();
    const odd = `a.'"\\%_,{名}`;
    await add(
      { capability: "a.b", caller: "ann", agent: "one", attempts: 1n },
      { capability: odd, caller: odd, agent: odd, attempts: 2n },
      { capability: "b", caller: "ann", agent: odd, attempts: 4n },
      { capability: "", caller: "ann", contextHits: 8n },
    );
    await inNamespace().add({ capability: "a.b", attempts: 16n });
    const seen = async (...asked) =>
      (await get(...asked)).rows.map((row) => [row.capability, row.caller, row.agent, row.attempts + row.contextHits]);
    expect(await seen({ by: [AGENT, AGENT] })).toEqual([
      ["", "", "", 8n],
      ["", "", odd, 6n],
      ["", "", "one", 1n],
    ]);
    expect(await seen({ by: [CAPABILITY, CALLER], caller: "ann", agent: odd })).toEqual([["b", "ann", "", 4n]]);
    expect(await seen({ capability: odd })).toEqual([["", "", "", 2n]]);
    expect(await seen({}, ["tasks:a.*"])).toEqual([["", "", "", 3n]]);
    expect(await seen({}, ["tasks"])).toEqual([["", "", "", 15n]]);
    await expect(get({ capability: "b" }, ["tasks:a.*"])).rejects.toMatchObject({ reason: "PERMISSION_DENIED" });
  });

  test("each span has its step, and sums the same by time as without, and by capability", async () => {
    const { add, get } = inNamespace();
    const ages = [0, 10 * minute, 50 * minute, 20 * hour, 6 * day, 29 * day, 40 * day];
    await add(...ages.map((ago, at) => ({ ago, submitted: 1n << BigInt(at) })));
    for (const [spanMs, stepMs, submitted, untilAgo] of [
      [15 * minute, 10_000, 3n],
      [hour, minute, 7n],
      [day, 5 * minute, 15n],
      [7 * day, hour, 31n],
      [30 * day, 3 * hour, 63n],
      [hour, minute, 8n, 19.5 * hour],
      [3 * hour, hour, 16n, 6 * day - hour],
    ]) {
      const span = { spanMs: BigInt(spanMs), untilAtMs: BigInt(untilAgo ? Date.now() - untilAgo : 0) };
      const byTime = await get({ ...span, by: [TIME] });
      expect(byTime.stepMs).toBe(BigInt(stepMs));
      expect(byTime.rows.reduce((sum, row) => sum + row.submitted, 0n)).toBe(submitted);
      expect(byTime.rows.filter(({ atMs }) => atMs < byTime.sinceAtMs || atMs % byTime.stepMs !== 0n)).toEqual([]);
      expect((await get({ ...span, capability: "c" })).rows).toMatchObject([{ submitted }]);
    }
    expect((await get({ spanMs: 2n ** 63n - 1n })).rows).toMatchObject([{ submitted: 127n }]);
  });

  test("a request that makes no sense is refused by name", async () => {
    const { get } = inNamespace();
    await expect(get({ spanMs: -1n })).rejects.toThrow("ends before it begins");
    await expect(get({ untilAtMs: -1n })).rejects.toThrow("after 1970");
    await expect(get({ by: [9] })).rejects.toThrow("9 is no dimension");
    await expect(get({ caller: "a\0" })).rejects.toThrow("control character");
  });

  test("each resolution expires in its own time", async () => {
    const { add, namespace } = inNamespace();
    await add(...[0, 3 * hour, 3 * day, 32 * day].map((ago) => ({ ago, submitted: 1n })));
    await expireTotals(hub.db, resolutionsOf(defaultLimits), new AbortController().signal);
    const { rows } = await sql`
      select sum(submitted) from totals where namespace = ${namespace} and not whole
      group by resolution order by resolution`.execute(hub.db);
    expect(rows.map(({ sum }) => sum)).toEqual([1, 2, 3, 3]);
  });
}
