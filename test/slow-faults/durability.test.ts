import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { describe, test } from "vitest";
import { resultsOf, upTo } from "../support/fault-scenes.ts";
import { consumersOf, withJetStream } from "../support/jetstream.ts";
import { startOwnCluster } from "../support/own-mesh.ts";
import { doubler, keepSubmitting, untilMoreAccepted } from "../support/steady-load.ts";
import { collect, gate } from "../support/two-routers.ts";

async function statesOfAll(client) {
  const states = [];
  for (let page = await client.tasks({ limit: 1000 }); ; page = await client.tasks({ limit: 1000, page: page.next })) {
    states.push(...page.tasks.map(({ state }) => state));
    if (!page.next) return states;
  }
}

describe.concurrent("Durability", () => {
  test.for(["an older copy", "an empty one"])(
    "accepted tasks all end when NATS's store is replaced by %s",
    async (what, t) => {
      const { expect } = t;
      const cluster = await startOwnCluster(t);
      const { nats } = cluster;
      const [store, copy] = [join(nats.dir, "jetstream"), join(nats.dir, "copy")];
      async function whileStopped(change: () => Promise<void>) {
        await nats.shutDown();
        await expect.poll(cluster.notReady).toEqual(["router-1", "router-2"]);
        await change();
        await nats.restart();
        await expect.poll(cluster.notReady).toEqual([]);
      }
      const { caller, host, serve } = await cluster.joinBoth();
      const release = gate();
      const { double, starts } = doubler();
      const held = (n, task) => double(n, task).then((doubled) => release.opened.then(() => doubled));
      await serve({ double, held });
      const heard = [];
      await host.subscribe("news", ({ data }) => void heard.push(data), { onError() {} });
      await Promise.all([caller.call("double", -1), caller.publish("news", "in the copy")]);
      await whileStopped(() => cp(store, copy, { recursive: true }));

      // Ten run, with progress that the store will forget, and ninety are queued.
      const handles = await caller.submitMany(upTo(100).map((input) => ({ capability: "held", input })));
      const watched = collect(handles[0].watch());
      await caller.publish("news", "after the copy");
      await expect.poll(() => [starts.length, heard.length]).toEqual([11, 2]);
      await whileStopped(async () => {
        await rm(store, { recursive: true });
        if (what === "an older copy") await cp(copy, store, { recursive: true });
      });

      release.open();
      expect(await resultsOf(handles)).toEqual(upTo(100).map((n) => 2 * n));
      expect(starts).toHaveLength(101);
      for (const events of [await watched, await collect(handles[1].watch())]) {
        expect(events.at(-1).data.state).toBe("succeeded");
      }
      await caller.publish("news", "after the loss");
      await expect.poll(() => heard).toEqual(["in the copy", "after the copy", "after the loss"]);
    },
  );

  test("as many tasks end as were accepted, while agents churn, streams are purged and consumers deleted", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t);
    const { url } = cluster.nats;
    const { caller, host } = await cluster.joinBoth();
    const { double } = doubler();
    const serve = (client) => client.serve({ name: "worker", capabilities: { double }, onError() {} });
    let agent = await serve(host);
    const load = keepSubmitting(caller, { everyMs: 10 });

    for (const round of upTo(12)) {
      await untilMoreAccepted(t, load);
      await withJetStream(url, async ({ streams, consumers }) => {
        for (const name of await streams.names().next()) await streams.purge(name);
        const { stream_name, name } = (await consumersOf(url))[round % 2];
        await consumers.delete(stream_name, name);
      });
      await agent.close({ timeoutMs: round % 3 === 0 ? 0 : 10_000 });
      agent = await serve(round % 4 === 3 ? caller : host);
      await expect.poll(() => consumersOf(url), { interval: 100 }).toHaveLength(2);
    }

    expect(await load.finish()).toEqual({ errors: [], wrong: [] });
    expect(await statesOfAll(caller)).toEqual(Array(load.accepted()).fill("succeeded"));
    // Each router's consumer carries its messages again; the tasks alone would have ended by polling.
    const delivered = async () => (await consumersOf(url)).map(({ delivered }) => delivered.consumer_seq > 0);
    await agent.close();
    await serve(host);
    await expect.poll(() => caller.call("double", 0).then(delivered)).toEqual([true, true]);
  });
});
