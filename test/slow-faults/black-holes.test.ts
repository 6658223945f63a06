import { describe, test } from "vitest";
import { liveInstances } from "../support/fault-scenes.ts";
import { startOwnCluster } from "../support/own-mesh.ts";
import { doubler, keepSubmitting, untilMoreAccepted } from "../support/steady-load.ts";

/** Nothing passes until each has been dialled again in vain. Then new connections work, and the old ones never do. */
async function swallowConnections({ expect }, proxies, meanwhile: () => Promise<unknown>) {
  const dialled = proxies.map((proxy) => proxy.accepted());
  for (const proxy of proxies) proxy.freeze();
  await meanwhile();
  await expect.poll(() => proxies.map((proxy, i) => proxy.accepted() > dialled[i])).not.toContain(false);
  for (const proxy of proxies) proxy.thaw("new");
}

describe.concurrent("Reconnect", () => {
  test("every service recovers by itself when its connections to all servers die in silence", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t, { proxied: ["redis", "nats", "postgres"] });
    const { caller, host, serve } = await cluster.joinBoth();
    const { double, repeats } = doubler();
    const agent = await serve({ double });
    const heard = [];
    await host.subscribe("news", ({ data }) => void heard.push(data), { onError() {} });
    const load = keepSubmitting(caller, { everyMs: 100 });
    await untilMoreAccepted(t, load);

    const everyService = ["registry", "context-hub", "router-1", "router-2"];
    await swallowConnections(t, Object.values(cluster.proxies), () =>
      expect.poll(cluster.notReady).toEqual(everyService),
    );

    await expect.poll(cluster.notReady, { timeout: 90_000 }).toEqual([]);
    await untilMoreAccepted(t, load);
    expect([await load.finish(), repeats()]).toEqual([{ errors: [], wrong: [] }, 0]);
    await expect.poll(() => liveInstances(caller, "worker")).toEqual([agent.id]);
    await caller.publish("news", "after");
    await expect.poll(() => heard).toEqual(["after"]);
  });

  test("a router recovers by itself when its connections to the registry and the hub die in silence", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t, { routers: 1 });
    const proxies = await Promise.all([cluster.registry, cluster.hub].map(({ url }) => cluster.proxyTo(url)));
    const peers = { REACH_REGISTRY_URL: proxies[0].url, REACH_CONTEXT_HUB_URL: proxies[1].url };
    const client = await cluster.join([(await cluster.startService("router", peers)).url]);
    const agent = await client.serve({ name: "worker", capabilities: { double: doubler().double }, onError() {} });
    const entry = await client.context.write({ content: "before" });

    await swallowConnections(t, proxies, async () => {
      const silence = { reason: "UNAVAILABLE", message: expect.stringContaining("the context hub") };
      await expect(client.context.chain(entry.id)).rejects.toMatchObject(silence);
      await expect(client.context.get(entry.id)).rejects.toMatchObject(silence);
    });

    await expect.poll(() => client.context.chain(entry.id)).toEqual([entry]);
    await expect.poll(() => liveInstances(client, "worker")).toEqual([agent.id]);
    expect(await client.call("double", 2)).toBe(4);
  });
});
