import { setTimeout as sleep } from "node:timers/promises";
import { describe, test } from "vitest";
import { resultsOf, upTo } from "../support/fault-scenes.ts";
import { startOwnCluster } from "../support/own-mesh.ts";
import { adminOf } from "../support/redis-admin.ts";
import { doubler, keepSubmitting } from "../support/steady-load.ts";

describe.concurrent("Redis", () => {
  test("a policy that evicts is warned of at the start, by every service that uses it", async (t) => {
    const cluster = await startOwnCluster(t, { routers: 1, redis: { args: ["--maxmemory-policy", "volatile-lru"] } });
    for (const service of [cluster.registry, ...cluster.routers]) {
      await t.expect.poll(service.stderr).toMatch(/volatile-lru, so it may drop tasks.*maxmemory-policy noeviction/);
    }
  });

  test("when it is full, submits are refused by name, and accepted work drains and makes room", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t);
    const admin = adminOf(t, cluster.redis);
    const { caller, serve } = await cluster.joinBoth();
    const measure = (text, { attempt }) => (attempt === 1 ? Promise.reject(new Error("once more")) : text.length);
    await (await serve({ measure })).close();
    const used = Number(/^used_memory:(\d+)/m.exec(await admin.info("memory"))[1]);
    await admin.config("SET", "maxmemory", used + 8_000_000);

    const text = "x".repeat(50_000);
    const handles = [];
    async function fill() {
      while (handles.length < 1000) handles.push(await caller.submit("measure", text));
    }
    const full = { reason: "QUEUE_FULL", message: expect.stringMatching(/Redis.*memory|memory.*Redis/) };
    await expect(fill()).rejects.toMatchObject(full);
    expect(handles.length).toBeGreaterThan(50);
    // From here on it stays full until half of the tasks have gone.
    await admin.config("SET", "maxmemory", used + 4_000_000);
    await expect(caller.submit("measure", "small")).rejects.toMatchObject(full);
    expect(await cluster.notReady()).toEqual([]);

    await serve({ measure });
    expect(await resultsOf(handles)).toEqual(handles.map(() => text.length));
    await expect.poll(() => caller.call("measure", "small"), { interval: 250 }).toBe(5);
  });

  test("SCRIPT FLUSH, again and again under load, shows no error and keeps each key's order", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t);
    const admin = adminOf(t, cluster.redis);
    const { caller, serve } = await cluster.joinBoth();
    const { double, starts } = doubler(2);
    await serve({ double });
    const keys = 5;
    const load = keepSubmitting(caller, { everyMs: 2, optionsOf: (n) => ({ orderingKey: `${n % keys}` }) });
    for (let flushes = 0; flushes < 200 || starts.length < 500; flushes++) {
      await Promise.all([admin.script("FLUSH"), sleep(10)]);
    }

    expect(await load.finish()).toEqual({ errors: [], wrong: [] });
    for (const key of upTo(keys)) {
      const onKey = (n) => n % keys === key;
      expect(starts.filter(onKey)).toEqual(upTo(load.accepted()).filter(onKey));
    }
    for (const router of cluster.routers) expect(router.stderr()).not.toMatch(/script/i);
  });

  test("after it comes back empty, agents are listed and given work again, and a lost task is not found", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t, { redis: { args: ["--appendonly", "no"] } });
    const { caller, serve } = await cluster.joinBoth();
    const agent = await serve({ double: doubler().double });
    const lost = (await caller.submit("double", 1, { delayMs: 600_000 })).result().catch((error) => error);

    await cluster.redis.restart();
    expect(await lost).toMatchObject({ reason: "NOT_FOUND" });
    expect(await (await caller.submit("double", 2, { instance: agent.id })).result()).toBe(4);
    expect(await caller.agents()).toMatchObject([{ id: agent.id }]);
  });
});
