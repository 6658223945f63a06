import { setTimeout as sleep } from "node:timers/promises";
import { describe, test } from "vitest";
import { spawnReach } from "../../scripts/reach-processes.mjs";
import { startPostgres } from "../../scripts/servers.mjs";
import { attemptOutcomes, resultsOf, upTo } from "../support/fault-scenes.ts";
import { heartbeatMs, startOwnCluster } from "../support/own-mesh.ts";
import { startProxy } from "../support/proxy.ts";
import { doubler, keepSubmitting, untilMoreAccepted } from "../support/steady-load.ts";
import { gate } from "../support/two-routers.ts";

// Every other wait is longer than a test may last, so only the shutdown's own deadline can end a service.
const env = { REACH_SHUTDOWN_MS: "1000", REACH_REQUEST_TIMEOUT_MS: "600000", REACH_LEASE_MS: "600000" };
/** `stop` sends SIGTERM, and SIGKILL to a process that is still there after 20 s. */
const cleanly = { code: 0, signal: null };

describe.concurrent("Shutdown", () => {
  test("a router with open, frozen and crashed clients exits on SIGTERM, and no task is lost", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t, { env });
    const [doomed, survivor] = cluster.urls;
    const program = `
      import { connect } from "agent-reach";
      const mesh = await connect();
      await mesh.subscribe("news", () => {});
      await mesh.serve({ name: "bystander", capabilities: { idle() {} } });
      const handle = await mesh.submit("hold", Number(process.env.N));
      handle.result();
      for await (const { data } of handle.watch()) if (data.state === "running") console.log("ready", handle.id);`;
    const open = await cluster.join();
    const release = gate();
    const { double, repeats } = doubler();
    const hold = (n) => release.opened.then(() => n);
    await open.serve({ name: "worker", capabilities: { double, hold }, onError() {} });
    const blackHole = await cluster.proxyTo(doomed);
    const [frozen, crashed, vanished] = [doomed, doomed, blackHole.url].map((url, n) =>
      cluster.run(program, { REACH_URL: url, N: `${n}` }),
    );
    const ready = await Promise.all([frozen, crashed, vanished].map((child) => child.waitFor(/^ready (\S+)/m)));
    const load = keepSubmitting(open, { everyMs: 10 });
    await untilMoreAccepted(t, load);

    frozen.pause();
    blackHole.freeze();
    await Promise.all([crashed.stop("SIGKILL"), vanished.stop("SIGKILL")]);
    expect(await cluster.routers[0].stop()).toEqual(cleanly);

    await untilMoreAccepted(t, load);
    expect([await load.finish(), repeats()]).toEqual([{ errors: [], wrong: [] }, 0]);
    release.open();
    const witness = await cluster.join([survivor]);
    const held = ready.map(([, id]) => witness.task(id));
    expect(await resultsOf(held)).toEqual(upTo(3));
    for (const handle of held) expect(await attemptOutcomes(handle)).toEqual(["succeeded"]);
  });

  test("every service can be stopped and started in turn under load, and no caller notices", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t, { env });
    const { caller, serve } = await cluster.joinBoth();
    const { double, repeats } = doubler();
    await serve({ double });
    const load = keepSubmitting(caller, { everyMs: 10 });
    for (const service of [cluster.registry, cluster.hub, ...cluster.routers]) {
      await untilMoreAccepted(t, load);
      expect(await service.stop()).toEqual(cleanly);
      await untilMoreAccepted(t, load);
      await service.restart();
    }
    expect([await load.finish(), repeats()]).toEqual([{ errors: [], wrong: [] }, 0]);
  });

  test("a write that the hub has begun is finished before it exits", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t, {
      routers: 1,
      proxied: ["postgres"],
      env: { ...env, REACH_SHUTDOWN_MS: "15000" },
    });
    const caller = await cluster.join();
    const { postgres } = cluster.proxies;
    const begun = postgres.freezeAt(/last words/);
    const writing = caller.context.write({ content: "last words" });
    await begun;
    const stopping = cluster.hub.stop();
    await expect.poll(cluster.notReady).toEqual(["context-hub"]);
    await sleep(3 * heartbeatMs);
    postgres.thaw();
    expect(await writing).toMatchObject({ content: "last words" });
    expect(await stopping).toEqual(cleanly);
  });

  test.for(["frozen", "dead"])("every service exits on SIGTERM while its servers are %s", async (how, t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t, { env, routers: 1, redis: { fsync: "always" } });
    const servers = [cluster.redis, cluster.nats, cluster.postgres];
    const services = [cluster.registry, cluster.hub, ...cluster.routers];
    const all = await cluster.startService("all");
    const { caller, serve } = await cluster.joinBoth();
    await serve({ double: doubler().double });
    const load = keepSubmitting(caller);
    await untilMoreAccepted(t, load);

    await Promise.all(servers.map((server) => (how === "dead" ? server.kill() : server.pause())));
    expect(await Promise.all([all, ...services].map((service) => service.stop()))).toEqual(Array(4).fill(cleanly));

    await Promise.all(servers.map((server) => (how === "dead" ? server.restart() : server.resume())));
    await Promise.all(services.map((service) => service.restart()));
    await untilMoreAccepted(t, load);
    expect(await load.finish()).toEqual({ errors: [], wrong: [] });
  });

  test("a service that is still waiting for a server at its start exits on SIGTERM", async (t) => {
    const postgres = await startPostgres();
    t.onTestFinished(() => postgres.stop());
    const silent = await startProxy(postgres.url);
    t.onTestFinished(() => silent.close());
    silent.freeze();
    const settings = { ...env, REACH_POSTGRES_URL: silent.url };
    const hub = spawnReach(["service", "context-hub", "--port", "0"], { env: settings });
    t.onTestFinished(async () => void (await hub.stop("SIGKILL")));
    await t.expect.poll(silent.accepted).toBeGreaterThan(0);
    t.expect(await hub.stop()).toEqual(cleanly);
  });
});
