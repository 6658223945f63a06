import { openMemoryStore } from "@agent-reach/store";
import { expect, onTestFinished, test } from "vitest";
import { keys } from "../keys.ts";
import { Reader } from "../ledger/reader.ts";
import { readPlan, replacing } from "./stored.ts";

test("a changed schedule has one timer, a removed one leaves nothing, and a stale replica undoes neither", async () => {
  const store = await openMemoryStore({});
  onTestFinished(() => store.close());
  const reader = new Reader({ store, namespace: "default" });
  const name = "a: 名";
  const plan = (dueAt) => ({ cron: "* * * * *", timeZone: "UTC", dueAt, lastAt: undefined });
  const put = async (stored, next?) => (await store.commit("default", [replacing(name, stored, next)]))[0].applied;
  const sizes = async () => (await reader.read({ sizes: [keys.timers, keys.unstarted, keys.schedules] })).sizes;

  await put(undefined, plan(1000));
  const stale = await readPlan(reader, name);
  await put(stale, plan(2000));
  expect([await put(stale, plan(3000)), await sizes()]).toEqual([false, [1, 1, 1]]);
  expect(await reader.range({ index: keys.timers, limit: 1 })).toMatchObject([{ score: 2000 }]);
  await put(await readPlan(reader, name));
  expect([await put(stale, plan(3000)), await sizes()]).toEqual([false, [0, 0, 0]]);
  expect(await readPlan(reader, name)).toBeUndefined();
});
