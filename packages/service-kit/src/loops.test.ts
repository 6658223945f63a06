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
