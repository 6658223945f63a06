// The SQL driver on a primary and its standby. stores-failover.test.ts has a whole mesh on them.
import { defaultLimits } from "@agent-reach/protocol";
import { openPostgres } from "@agent-reach/sql";
import { describe, test } from "vitest";
import { query, startPostgresPair } from "../../scripts/postgres-pair.mjs";
import { emptyDatabase } from "../support/own-mesh.ts";
import { startProxy } from "../support/proxy.ts";

const unavailable = { reason: "UNAVAILABLE" };

async function startPair(t, options = {}) {
  const pair = await startPostgresPair({ ...options, copyOf: await emptyDatabase() });
  t.onTestFinished(() => pair.stop());
  return pair;
}

async function open(t, url: string) {
  const warnings = [];
  const limits = { ...defaultLimits, requestTimeoutMs: 4000 };
  const database = await openPostgres({ url, mesh: "m", limits, warn: (warning) => warnings.push(warning) });
  t.onTestFinished(() => database.close());
  const db = await database.migrate("notes", ["create table notes (n int primary key)"]);
  return {
    database,
    warnings,
    write: (n: number) =>
      db
        .insertInto("notes")
        .values({ n })
        .onConflict((c) => c.doNothing())
        .execute(),
    read: async () => (await db.selectFrom("notes").select("n").orderBy("n").execute()).map(({ n }) => n),
    async replication() {
      const { level, message } = (await database.examine()).find(({ check }) => check === "failover");
      return `${level}: ${message}`;
    },
  };
}

describe.concurrent("Postgres with a standby", () => {
  test("a synchronous standby has every write that was acknowledged, failover after failover", async (t) => {
    const { expect } = t;
    const pair = await startPair(t, { synchronous: true });
    const { write, read, replication, warnings } = await open(t, pair.url);
    expect(await replication()).toBe("ok: 1 standby follows it, synchronously");
    await write(1);

    await pair.standby().kill();
    await expect(write(2)).rejects.toMatchObject(unavailable);
    // Nor does a repeat take the first one's row for its own.
    await expect(write(2)).rejects.toMatchObject(unavailable);
    expect(await replication()).toContain("failure: every write waits for a standby");
    await pair.primary().kill();
    await pair.standby().restart();
    await pair.promote();
    await pair.rebuild();
    await expect.poll(() => write(3).then(read)).toEqual([1, 3]);

    await pair.failOver();
    await expect.poll(() => write(4).then(read)).toEqual([1, 3, 4]);
    expect(warnings.at(-1)).toContain(`has a new primary, 127.0.0.1:${pair.primary().port}`);
  });

  test("a server that is read-only, silent or superseded is left", async (t) => {
    const { expect } = t;
    const pair = await startPair(t);
    const [old, next] = pair.members;
    await expect(open(t, next.url)).rejects.toThrow(/it is read-only.*name the primary/);
    const proxy = await startProxy(old.url);
    t.onTestFinished(() => proxy.close());
    const [listing, following] = [await open(t, pair.url), await open(t, proxy.url)];
    expect(await listing.replication()).toContain("warning: 1 standby follows it asynchronously");
    await listing.write(1);
    await pair.caughtUp();

    // Nobody has stopped the old primary, which comes first in the URL.
    await pair.promote();
    const late = await open(t, pair.url);
    await late.write(2);
    expect((await query(next, "select from m.notes")).length).toBe(2);
    expect(await late.replication()).toBe(
      `failure: 127.0.0.1:${next.port} takes writes, and so does 127.0.0.1:${old.port}`,
    );

    // It is demoted with its connections open, and the one address is pointed elsewhere.
    proxy.repoint(next.port);
    await query(old, "alter system set default_transaction_read_only = on");
    await query(old, "select pg_reload_conf()");
    for (const { read } of [listing, following]) await expect.poll(read).toEqual([1, 2]);

    await pair.rebuild();
    await next.pause();
    await pair.promote();
    await expect.poll(() => listing.write(3).then(listing.read), { timeout: 60_000 }).toEqual([1, 2, 3]);
    await expect.poll(() => listing.database.ready()).toBe(true);
  });
});
