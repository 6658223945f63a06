import { randomBytes } from "node:crypto";
import { type Kysely, sql } from "kysely";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Sql } from "./sql.ts";

/** The contract of the port. `open` gives a database with no tables. */
export function sqlSuite(open) {
  let database: Sql;
  let db: Kysely<{ things: Record<string, unknown> }>;
  beforeAll(async () => {
    database = await open();
    db = await database.migrate("suite", [
      `create table things (id text primary key, big int8, bytes bytea, words text[], bigs int8[], doc jsonb, flag bool);
       create index on things (big)`,
    ]);
  }, 120_000);
  afterAll(() => database?.close());

  const read = (id) => db.selectFrom("things").selectAll().where("id", "=", id).executeTakeFirst();

  test("is ready", () => expect(database.ready()).toBe(true));

  test("gives each type back as the port says", async () => {
    const thing = {
      id: "翻译 😀 '; --",
      big: Number.MAX_SAFE_INTEGER,
      bytes: Buffer.from([0, 255, 92, 39]),
      words: ["", "a,b", '"q"', "\\", "NULL", "{x}", "中文"],
      bigs: [0, -(2 ** 40), null],
      flag: false,
    };
    await db
      .insertInto("things")
      .values({ ...thing, doc: '[1,{"a":null}]' })
      .execute();
    expect(await read(thing.id)).toStrictEqual({ ...thing, doc: [1, { a: null }] });
    const { rows } = await sql`select count(*) as count, null::int8 as nothing, '{}'::text[] as empty`.execute(db);
    expect(rows).toEqual([{ count: 1, nothing: null, empty: [] }]);
  });

  test("carries values of several megabytes", async () => {
    const bytes = randomBytes(3 * 1024 * 1024);
    await db.insertInto("things").values({ id: "large", bytes }).execute();
    expect((await read("large")).bytes.equals(bytes)).toBe(true);
  });

  test("counts the rows that a write changed", async () => {
    await db
      .insertInto("things")
      .values([1, 2, 3].map((n) => ({ id: `counted-${n}`, big: -7 })))
      .execute();
    const { numDeletedRows } = await db.deleteFrom("things").where("big", "=", -7).executeTakeFirst();
    expect(numDeletedRows).toBe(3n);
  });

  test("a refused query gives its SQLSTATE, and harms no other", async () => {
    const insert = () => db.insertInto("things").values({ id: "twice" }).execute();
    const outcomes = await Promise.allSettled([insert(), insert(), sql`select nonsense`.execute(db), read("large")]);
    expect(outcomes.map(({ reason }) => reason?.code ?? "ok").sort()).toEqual(["23505", "42703", "ok", "ok"]);
    expect(await read("twice")).toMatchObject({ id: "twice" });
  });

  test("a transaction that fails leaves nothing, and takes no other query with it", async () => {
    let outside: Promise<unknown> | undefined;
    const failing = db.transaction().execute(async (inside) => {
      await inside.insertInto("things").values({ id: "inside" }).execute();
      outside = db.insertInto("things").values({ id: "outside" }).execute();
      await sql`select 1 / ${0}::int`.execute(inside);
    });
    await expect(failing).rejects.toMatchObject({ code: "22012" });
    await outside;
    expect([await read("inside"), (await read("outside"))?.id]).toEqual([undefined, "outside"]);
  });

  test("applies each migration once, however many replicas start together", async () => {
    const first = ["create table runs (n int); insert into runs values (1)"];
    await Promise.all([1, 2, 3, 4].map(() => database.migrate("runner", first)));
    const tables = await database.migrate("runner", [...first, "insert into runs values (2)"]);
    expect(await tables.selectFrom("runs").selectAll().orderBy("n").execute()).toEqual([{ n: 1 }, { n: 2 }]);
  });

  test("migrations that fail apply nothing", async () => {
    const first = "create table halves (n int)";
    await expect(database.migrate("halver", [first, "nonsense"])).rejects.toMatchObject({ code: "42601" });
    const tables = await database.migrate("halver", [first]);
    expect(await tables.selectFrom("halves").selectAll().execute()).toEqual([]);
  });

  test("refuses tables that a newer release migrated, for that service alone", async () => {
    await database.migrate("ahead", ["select 1", "select 2"]);
    await expect(database.migrate("ahead", ["select 1"])).rejects.toThrow(
      /newer release.* ahead to version 2.*up to 1/,
    );
    await expect(database.migrate("behind", ["select 1"])).resolves.toBeDefined();
  });

  test("once closed, it is not ready and queries fail", async () => {
    await database.close();
    expect(database.ready()).toBe(false);
    await expect(read("large")).rejects.toMatchObject({ reason: "UNAVAILABLE" });
  });
}
