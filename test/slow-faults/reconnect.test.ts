import { setTimeout as sleep } from "node:timers/promises";
import { describe, test } from "vitest";
import { attemptOutcomes, liveInstances } from "../support/fault-scenes.ts";
import { startOwnCluster } from "../support/own-mesh.ts";
import { doubler, keepSubmitting, untilMoreAccepted } from "../support/steady-load.ts";
import { collect, gate } from "../support/two-routers.ts";

const routers = ["router-1", "router-2"];

/** Kills a server for at least `outageMs`, throughout which just the `affected` services must say that they are not ready. */
async function outage({ expect }, cluster, server, outageMs: number, affected: string[]) {
  await server.kill();
  const until = performance.now() + outageMs;
  await expect.poll(cluster.notReady, { interval: 100 }).toEqual(affected);
  while (performance.now() < until) {
    await sleep(1000);
    expect(await cluster.notReady()).toEqual(affected);
  }
  await server.restart();
  await expect.poll(cluster.notReady, { interval: 100 }).toEqual([]);
}

/** A submit is resent for a minute, so only a longer outage may fail one. */
const unexpected = (errors) => errors.filter(({ message }) => !message.includes("no router confirmed the task"));

describe.concurrent("Reconnect", () => {
  test.for(["idle", "busy"])(
    "work resumes by itself after Redis was away for 1 s, 10 s and 60 s, %s",
    async (how, t) => {
      const { expect } = t;
      const cluster = await startOwnCluster(t, { redis: { fsync: "always" } });
      const { caller, serve } = await cluster.joinBoth();
      const { double, repeats } = doubler(200);
      const agent = await serve({ double, echo: (input) => input }, { concurrency: 200 });
      const load = how === "busy" ? keepSubmitting(caller, { everyMs: 100 }) : undefined;

      for (const outageMs of [1000, 10_000, 60_000]) {
        if (load) await untilMoreAccepted(t, load, 10);
        await outage(t, cluster, cluster.redis, outageMs, ["registry", ...routers]);
        expect(await caller.call("echo", outageMs)).toBe(outageMs);
        expect(await liveInstances(caller, "worker")).toEqual([agent.id]);
      }
      if (!load) return;
      await untilMoreAccepted(t, load, 10);
      const { errors, wrong } = await load.finish();
      expect([unexpected(errors), wrong, repeats()]).toEqual([[], [], 0]);
    },
  );

  test("tasks are accepted and run while NATS is away for 60 s, and notices flow again after it", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t);
    const { caller, host, serve } = await cluster.joinBoth();
    const { double, repeats } = doubler();
    await serve({ double });
    const heard = [];
    await host.subscribe("news", ({ data }) => void heard.push(data), { onError() {} });
    const load = keepSubmitting(caller, { everyMs: 100 });
    await untilMoreAccepted(t, load);

    const away = outage(t, cluster, cluster.nats, 60_000, routers);
    await expect.poll(cluster.notReady).toEqual(routers);
    expect(await caller.call("double", -1)).toBe(-2);
    await expect(caller.publish("news", "during")).rejects.toMatchObject({ reason: "UNAVAILABLE" });
    const streamed = collect(caller.stream("double", -2));
    await away;
    expect((await streamed).at(-1).data).toMatchObject({ state: "succeeded", output: -4 });

    await untilMoreAccepted(t, load);
    expect([await load.finish(), repeats()]).toEqual([{ errors: [], wrong: [] }, 0]);
    await caller.publish("news", "after");
    await expect.poll(() => heard).toEqual(["after"]);
  });

  test("a handler that ends after its router was killed, and before its agent finds another, ran once", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t, { env: { REACH_LEASE_MS: "30000" } });
    const refuge = await cluster.proxyTo(cluster.urls[1]);
    const [caller, host] = await Promise.all([
      cluster.join([cluster.urls[1]]),
      cluster.join([cluster.urls[0], refuge.url]),
    ]);
    const [finish, ended] = [gate(), gate()];
    let runs = 0;
    async function work() {
      runs++;
      await finish.opened;
      setImmediate(ended.open);
      return "kept";
    }
    const agent = await host.serve({ name: "mover", capabilities: { work }, onError() {} });
    const handle = await caller.submit("work");
    await expect.poll(async () => (await handle.get()).state).toBe("running");

    refuge.freeze();
    await cluster.routers[0].kill();
    await expect.poll(() => agent.healthy).toBe(false);
    finish.open();
    await ended.opened;
    expect((await handle.get()).state).toBe("running");
    refuge.thaw();

    expect(await handle.result()).toBe("kept");
    expect([runs, await attemptOutcomes(handle)]).toEqual([1, ["succeeded"]]);
  });
});
