import { describe, test } from "vitest";
import { upTo } from "../support/fault-scenes.ts";
import { holdingsOf, probeFlags } from "../support/memory.mjs";
import { startOwnCluster } from "../support/own-mesh.ts";
import { gate } from "../support/two-routers.ts";

const [rounds, perRound, noticeBytes] = [5, 400, 250_000];

describe("Memory", () => {
  test("subscribers that stop reading while 500 MB is published cost the router little, and others keep up", async (t) => {
    const { expect } = t;
    // With a lease that never ends, the router gets no help from dropping them.
    const env = { REACH_LEASE_MS: "600000", REACH_REQUEST_TIMEOUT_MS: "60000" };
    const cluster = await startOwnCluster(t, { routers: 1, env, nodeFlags: () => probeFlags });
    const [router] = cluster.routers;
    const { caller, host } = await cluster.joinBoth();
    const frozen = cluster.run(`
      import { connect } from "agent-reach";
      const mesh = await connect();
      await mesh.subscribe("bulk", () => {});
      await mesh.subscribe("bulk", () => {}, { group: "frozen" });
      console.log("ready");`);
    await frozen.waitFor(/^ready/m);
    frozen.pause();
    const release = gate();
    const [prompt, stalled, troubles] = [[], [], []];
    await host.subscribe("bulk", ({ data }) => void prompt.push(data.n));
    await host.subscribe("bulk", ({ data }) => release.opened.then(() => stalled.push(data.n)), {
      onError: ({ message }) => troubles.push(message),
    });
    const before = await holdingsOf(router);

    const padding = "x".repeat(noticeBytes);
    for (const round of upTo(rounds)) {
      for (let n = round * perRound; n < (round + 1) * perRound; n += 20) {
        await Promise.all(upTo(20).map((i) => caller.publish("bulk", { n: n + i, padding })));
        await expect.poll(() => prompt.length, { interval: 5 }).toBeGreaterThan(n - 100);
      }
      expect((await holdingsOf(router)).heapMb).toBeLessThan(before.heapMb + 50);
    }
    const all = upTo(rounds * perRound);
    await expect.poll(() => prompt).toEqual(all);

    // It was paused. It goes on to the end, and is told that the log, of 256 MiB, has dropped some meanwhile.
    release.open();
    await expect.poll(() => stalled.at(-1), { timeout: 120_000 }).toBe(all.at(-1));
    expect(stalled).toEqual([...new Set(stalled)].sort((a, b) => a - b));
    expect(troubles).toContainEqual(expect.stringContaining("fell behind what the mesh retains"));
  });
});
