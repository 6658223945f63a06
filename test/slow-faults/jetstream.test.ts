import { describe, test } from "vitest";
import { freePort } from "../../scripts/servers.mjs";
import { upTo } from "../support/fault-scenes.ts";
import { consumersOf } from "../support/jetstream.ts";
import { startOwnCluster } from "../support/own-mesh.ts";
import { collect, gate } from "../support/two-routers.ts";

const [waves, perWave] = [10, 200];

describe("JetStream", () => {
  test("2,000 agents, ordering keys and waiters cost no consumer, and leave no subscription behind", async (t) => {
    const { expect } = t;
    const port = await freePort();
    const env = {
      REACH_HEARTBEAT_MS: "5000",
      REACH_LEASE_MS: "60000",
      REACH_REQUEST_TIMEOUT_MS: "30000",
      REACH_GONE_INSTANCE_MS: "1000",
    };
    const cluster = await startOwnCluster(t, { env, nats: { args: ["--http_port", `${port}`] } });
    const consumers = async () => (await consumersOf(cluster.nats.url)).length;
    async function subscriptions() {
      const { connections } = await (await fetch(`http://127.0.0.1:${port}/connz`)).json();
      return connections.reduce((sum, { subscriptions }) => sum + subscriptions, 0);
    }
    const base = await subscriptions();
    expect(await consumers()).toBe(cluster.routers.length);

    const ids = new Set();
    for (const wave of upTo(waves)) {
      const { caller, host, serve } = await cluster.joinBoth();
      const release = gate();
      let running = 0;
      const hold = (n) => ++running && release.opened.then(() => n);
      const agents = await Promise.all(upTo(perWave).map(() => serve({ hold }, { concurrency: 1 })));
      for (const { id } of agents) ids.add(id);
      const handles = await caller.submitMany(
        upTo(perWave).map((n) => ({ capability: "hold", input: n, orderingKey: `${wave} ${n}` })),
      );
      const waits = handles.map((handle) => Promise.all([handle.result(), collect(handle.watch())]));
      await expect.poll(() => running).toBe(perWave);
      await expect.poll(subscriptions).toBeGreaterThanOrEqual(base + perWave);
      expect(await consumers()).toBe(cluster.routers.length);

      release.open();
      expect((await Promise.all(waits)).map(([output]) => output)).toEqual(upTo(perWave));
      await Promise.all([caller.close(), host.close()]);
    }

    expect([ids.size, await consumers()]).toEqual([waves * perWave, cluster.routers.length]);
    await expect.poll(subscriptions).toBeLessThanOrEqual(base);
  });
});
