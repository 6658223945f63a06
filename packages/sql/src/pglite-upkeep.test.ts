import { expect, onTestFinished, test } from "vitest";
import { openDatabase } from "./pglite-files.ts";
import { keepUp } from "./pglite-upkeep.ts";

test("a table that has grown is analysed, and a long log is checkpointed, once", async () => {
  const db = await openDatabase(undefined);
  onTestFinished(() => db.close());
  await db.exec(`
    create table grown (filler text);
    alter table grown alter filler set storage external;
    insert into grown select repeat('x', 1000000) from generate_series(1, 40)`);
  const state = async () => {
    const { rows } = await db.query(`
      select reltuples as rows, redo_lsn as checkpoint, pg_current_wal_lsn() - redo_lsn < 1e6 as recent
      from pg_class, pg_control_checkpoint() where relname = 'grown'`);
    return rows[0];
  };
  expect(await state()).toMatchObject({ rows: -1, recent: false });
  await keepUp(db);
  const kept = await state();
  expect(kept).toMatchObject({ rows: 40, recent: true });
  await db.exec("insert into grown values ('x')");
  await keepUp(db);
  expect(await state()).toEqual(kept);
});
