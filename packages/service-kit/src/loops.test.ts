import { expect, onTestFinished, test, vi } from "vitest";
import { Loops } from "./loops.ts";

test("loops doze after a quiet second, and keep their pace when stirred or busy", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const loops = new Loops(console);
  let [busy, runs] = [false, 0];
  loops.mayDoze({ heartbeatMs: 5000 }, () => busy);
  loops.every("counting", 100, () => void runs++);
  async function runsIn(ms) {
    runs = 0;
    await vi.advanceTimersByTimeAsync(ms);
    return runs;
  }

  expect(await runsIn(1950)).toBe(19);
  await runsIn(100);
  expect(await runsIn(5000)).toBe(5);
  loops.stir();
  expect(await runsIn(1000)).toBe(10);
  busy = true;
  expect(await runsIn(5000)).toBe(50);
  await loops.stop();
  expect(vi.getTimerCount()).toBe(0);
});

test("a step that runs for long has no timer meanwhile, and is run again once it ends", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const loops = new Loops(console);
  const ends: (() => void)[] = [];
  loops.every("following", 500, () => new Promise((resolve) => ends.push(resolve)));
  await vi.advanceTimersByTimeAsync(5000);
  expect([ends.length, vi.getTimerCount()]).toEqual([1, 0]);
  ends[0]();
  await vi.advanceTimersByTimeAsync(1000);
  expect(ends).toHaveLength(2);
  const stopped = loops.stop();
  ends[1]();
  await stopped;
  expect(vi.getTimerCount()).toBe(0);
});

test("steps that began at different times come to run together", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const ranAt: number[] = [];
  for (const [index, intervalMs] of [1000, 2000].entries()) {
    await vi.advanceTimersByTimeAsync(330);
    const loops = new Loops(console);
    onTestFinished(() => loops.stop());
    loops.every("noting the time", intervalMs, () => void ranAt.splice(index, 1, performance.now()));
  }
  await vi.advanceTimersByTimeAsync(10_000);
  expect(ranAt.map((at) => at % 1000)).toEqual([0, 0]);
});
