import { openMemoryStore } from "@agent-reach/store";
import { expect, onTestFinished, test, vi } from "vitest";
import { GaugeLease } from "./lease.ts";

async function twoReplicas() {
  vi.useFakeTimers({ toFake: ["Date", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const store = await openMemoryStore({});
  onTestFinished(() => store.close());
  return ["a", "b"].map((replica) => new GaugeLease(store, replica, 75_000));
}

test("of two that are scraped at once one holds it, until it has gone unscraped for a lease", async () => {
  const [a, b] = await twoReplicas();
  expect(await Promise.all([a.take(), b.take()])).toEqual([true, false]);
  vi.advanceTimersByTime(60_000);
  expect([await b.take(), await a.take()]).toEqual([false, true]);
  vi.advanceTimersByTime(74_000);
  expect(await b.take()).toBe(false);
  vi.advanceTimersByTime(2_000);
  expect([await b.take(), await a.take()]).toEqual([true, false]);
  await a.release();
  expect(await a.take()).toBe(false);
});

test("a holder that stops keeps it until Prometheus would next have scraped it, and no longer", async () => {
  const [a, b] = await twoReplicas();
  await a.take();
  vi.advanceTimersByTime(15_000);
  await a.take();
  await a.release();
  vi.advanceTimersByTime(14_000);
  expect([await b.take(), await a.take()]).toEqual([false, false]);
  vi.advanceTimersByTime(5_000);
  expect(await b.take()).toBe(true);
});
