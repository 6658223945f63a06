import { once } from "node:events";
import { mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defaultLimits } from "@agent-reach/protocol";
import { sql } from "kysely";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openPglite } from "./pglite.ts";
import { sqlSuite } from "./sql.suite.ts";

async function open(dir, limits = defaultLimits) {
  const warnings = [];
  const database = await openPglite({ dir, limits, warn: (message) => warnings.push(message) });
  onTestFinished(() => database.close());
  // On a loaded machine, a shortened deadline can be too short for the first connection.
  const db = await vi.waitFor(() => database.migrate("notes", ["create table notes (n int)"]), 60_000);
  return { database, db, warnings, read: () => db.selectFrom("notes").selectAll().execute() };
}

describe("the contract", () => sqlSuite(() => openPglite({ limits: defaultLimits })));

test("a folder keeps its rows, has one opener at a time, and is never started afresh over damage", async () => {
  const dir = await mkdtemp(join(tmpdir(), "reach-数据 "));
  onTestFinished(() => rm(dir, { recursive: true }));
  await mkdir(join(dir, "data.new"));
  await writeFile(join(dir, "data.new", "PG_VERSION"), "left by a first start that was killed");

  const first = await open(dir);
  await first.db.insertInto("notes").values({ n: 1 }).execute();
  await expect(open(dir)).rejects.toThrow(`${dir} is in use`);
  await first.database.close();
  const second = await open(dir);
  expect(await second.read()).toEqual([{ n: 1 }]);
  await second.database.close();

  await rm(join(dir, "data", "PG_VERSION"));
  await expect(open(dir)).rejects.toThrow(/PG_VERSION is missing.*restore the data folder/);
  expect(await readdir(dir)).toEqual(["data"]);
});

test("a query that passes its deadline fails, and its transaction is undone", async () => {
  const { db, read } = await open(undefined, { ...defaultLimits, requestTimeoutMs: 1_500 });
  const slow = db.transaction().execute(async (inside) => {
    await inside.insertInto("notes").values({ n: 1 }).execute();
    await sql`do $$ begin while clock_timestamp() < now() + '2.5 s' loop end loop; end $$`.execute(inside);
  });
  await expect(slow).rejects.toMatchObject({ reason: "UNAVAILABLE" });
  await expect.poll(read).toEqual([]);
});

test.each([
  ["a folder, with its rows", true],
  ["memory, with its tables", false],
])("a thread that crashes is replaced, in %s", async (_where, lasting) => {
  const dir = lasting ? await mkdtemp(join(tmpdir(), "reach-")) : undefined;
  if (dir) onTestFinished(() => rm(dir, { recursive: true }));
  const [[worker], { database, db, warnings, read }] = await Promise.all([once(process, "worker"), open(dir)]);
  await db.insertInto("notes").values({ n: 1 }).execute();

  const cutShort = db.transaction().execute(async (inside) => {
    await inside.insertInto("notes").values({ n: 2 }).execute();
    await worker.terminate();
  });
  await expect(cutShort).rejects.toMatchObject({ reason: "UNAVAILABLE" });
  expect([database.ready(), warnings]).toEqual([false, [expect.stringContaining("crashed")]]);
  await expect(read()).rejects.toMatchObject({ reason: "UNAVAILABLE" });

  await expect.poll(database.ready, { timeout: 90_000 }).toBe(true);
  expect(await read()).toEqual(lasting ? [{ n: 1 }] : []);
});

test("closing does not wait for a query that never ends", async () => {
  const { database, db } = await open(undefined, { ...defaultLimits, requestTimeoutMs: 1_500, shutdownMs: 100 });
  await expect(sql`do $$ begin loop end loop; end $$`.execute(db)).rejects.toMatchObject({ reason: "UNAVAILABLE" });
  await database.close();
});
