import { describe, expect, test } from "vitest";
import { growthBetween, steadyHoldingsOf } from "../soak/growth.mjs";
import { holdingsOf, probeFlags } from "../support/memory.mjs";
import { runProcess, spawnProcess } from "../support/processes.ts";

describe("Memory", () => {
  // A fifth of what `npm run soak` does.
  test("heap, timers and listeners level off, idle and over 20,000 tasks and 200 reconnects, and the stores fall back", {
    timeout: 800_000,
  }, async () => {
    const { code, stdout, stderr } = await runProcess(process.execPath, [
      "test/soak/run.mjs",
      "--idle-seconds=5",
      "--tasks=20000",
      "--reconnects=200",
      "--json",
    ]);
    expect(stdout, stderr).not.toBe("");
    const { tasks, wrong, reconnects, leaks, stores } = JSON.parse(stdout);
    expect({ tasks, wrong, leaks, code }, stderr).toEqual({ tasks: 20_000, wrong: 0, leaks: [], code: 0 });
    expect(reconnects).toBeGreaterThanOrEqual(200);
    expect(stores.retained.redisKeys).toBeLessThan(stores.loaded.redisKeys / 10);
    expect(stores.retained.streamBytes).toBeLessThan(stores.loaded.streamBytes / 10);
  });

  test("the soak sees a leak of each kind", async () => {
    const program = `
      const kept = [];
      const { signal } = new AbortController();
      process.once("SIGHUP", () => {
        kept.push(Buffer.alloc(10e6));
        for (let i = 0; i < 100; i++) {
          setInterval(() => {}, 1e6);
          signal.addEventListener("abort", () => kept);
          process.stdin.on("close", () => signal);
        }
        console.log("leaked");
      });
      setInterval(() => {}, 1e6);
      console.log("ready");`;
    const child = spawnProcess(process.execPath, [...probeFlags, "-e", program]);
    await child.waitFor(/^ready/m);
    const before = await holdingsOf(child);
    expect(growthBetween({ child: before }, { child: await holdingsOf(child) })).toEqual([]);
    child.signal("SIGHUP");
    await child.waitFor(/^leaked/m);
    const growth = growthBetween({ child: before }, { child: await steadyHoldingsOf(child, before) });
    expect(growth.map((sentence) => sentence.split(" ")[1])).toEqual(["heapMb", "timers", "listeners"]);
  });
});
