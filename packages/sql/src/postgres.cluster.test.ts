import { randomBytes } from "node:crypto";
import { defaultLimits } from "@agent-reach/protocol";
import { sql } from "kysely";
import { describe, expect, onTestFinished, test } from "vitest";
import { startProxy } from "../../../test/support/proxy.ts";
import { openPostgres } from "./postgres.ts";
import { sqlSuite } from "./sql.suite.ts";

const url = process.env.REACH_TEST_POSTGRES_URL;
const freshMesh = () => `test_${randomBytes(8).toString("hex")}`;
const unavailable = { reason: "UNAVAILABLE" };
const notes = ["create table notes (n int)"];

async function open({ requestTimeoutMs = 10_000, ...options } = {}) {
  const warnings = [];
  const limits = { ...defaultLimits, requestTimeoutMs };
  const database = await openPostgres({ url, mesh: freshMesh(), limits, warn: (w) => warnings.push(w), ...options });
  onTestFinished(() => database.close());
  const db = await database.migrate("notes", notes);
  return { database, db, warnings, read: () => db.selectFrom("notes").selectAll().execute() };
}

async function proxied() {
  const proxy = await startProxy(url);
  onTestFinished(() => proxy.close());
  return proxy;
}

describe("the contract", () =>
  sqlSuite(() => openPostgres({ url, mesh: freshMesh(), limits: defaultLimits, warn: console.warn })));

test("replicas may make a mesh's schema together, and other meshes do not see it", async () => {
  const mesh = freshMesh();
  const [first, second, , , other] = await Promise.all([...[1, 2, 3, 4].map(() => open({ mesh })), open()]);
  await first.db.insertInto("notes").values({ n: 1 }).execute();
  expect([await second.read(), await other.read()]).toEqual([[{ n: 1 }], []]);
  expect((await sql`select n from ${sql.id(mesh, "notes")}`.execute(other.db)).rows).toEqual([{ n: 1 }]);
});

test("a server that is not there is named, without its password", async () => {
  const proxy = await startProxy(url);
  await proxy.close();
  const error = await open({ url: `postgres://reach:hunter2@127.0.0.1:${proxy.port}/mesh` }).catch((error) => error);
  expect(error).toMatchObject({ ...unavailable, message: expect.stringContaining(`127.0.0.1:${proxy.port}/mesh`) });
  expect(error.message).not.toContain("hunter2");
});

test("a backend that is terminated in a transaction fails that alone", async () => {
  const { db, read } = await open();
  const doomed = db.transaction().execute(async (inside) => {
    await inside.insertInto("notes").values({ n: 1 }).execute();
    const { rows } = await sql`select pg_backend_pid() as pid`.execute(inside);
    await sql`select pg_terminate_backend(${rows[0].pid}, 30000)`.execute(db);
  });
  await expect(doomed).rejects.toMatchObject(unavailable);
  expect(await read()).toEqual([]);
});

test("a query that passes its deadline fails, and ends on the server too", async () => {
  const { db } = await open({ requestTimeoutMs: 1_500 });
  const slow = `select pg_sleep(600) as ${freshMesh()}`;
  await expect(sql.raw(slow).execute(db)).rejects.toMatchObject(unavailable);
  const running = async () => (await sql`select from pg_stat_activity where query = ${slow}`.execute(db)).rows;
  await expect.poll(running).toEqual([]);
});

test("in a black hole, calls fail and it is not ready; afterwards it works again", async () => {
  const proxy = await proxied();
  const { database, db, warnings, read } = await open({ url: proxy.url, requestTimeoutMs: 1_500 });
  const transaction = db.transaction().execute(async (inside) => {
    await inside.insertInto("notes").values({ n: 1 }).execute();
    proxy.freeze();
    await inside.insertInto("notes").values({ n: 2 }).execute();
  });
  await expect(transaction).rejects.toMatchObject(unavailable);
  // More than the pool holds, so that some wait for a connection.
  const outcomes = await Promise.allSettled(Array.from({ length: 25 }, read));
  expect(outcomes.map(({ reason }) => reason?.reason)).toEqual(Array(25).fill("UNAVAILABLE"));
  await expect.poll(() => database.ready()).toBe(false);
  expect(warnings.at(-1)).toMatch(/Postgres at .* is unavailable/);

  proxy.thaw();
  await expect.poll(() => database.ready()).toBe(true);
  await expect.poll(read).toEqual([]);
});

test("closing does not wait for a server that never answers", async () => {
  const proxy = await proxied();
  const { database, read } = await open({ url: proxy.url, requestTimeoutMs: 600_000 });
  proxy.freeze();
  const reading = expect(read()).rejects.toMatchObject(unavailable);
  await database.close();
  await reading;
});

test("a black hole is noticed though nothing is asked", async () => {
  const proxy = await proxied();
  const { database, warnings } = await open({ url: proxy.url, requestTimeoutMs: 1_500 });
  proxy.freeze();
  await expect.poll(() => database.ready()).toBe(false);
  expect(warnings.at(-1)).toMatch(/Postgres at .* is unavailable/);
});
