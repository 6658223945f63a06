import pg from "pg";
import { describe, test } from "vitest";
import { liveInstances, resultsOf, upTo } from "../support/fault-scenes.ts";
import { startOwnCluster } from "../support/own-mesh.ts";
import { doubler } from "../support/steady-load.ts";

const unavailable = { reason: "UNAVAILABLE", retryable: true };

async function connectAdmin({ onTestFinished }, { url }) {
  const admin = new pg.Client(url).on("error", () => {});
  await admin.connect();
  onTestFinished(() => admin.end());
  return admin;
}

const archived = async (admin) => (await admin.query("select from reach.task_history")).rowCount;

describe.concurrent("Postgres", () => {
  test("backends that are terminated in the middle of writes cost no process, entry or history", async (t) => {
    const { expect } = t;
    const cluster = await startOwnCluster(t, { routers: 1, env: { REACH_REQUEST_TIMEOUT_MS: "60000" } });
    const [admin, locker] = await Promise.all(upTo(2).map(() => connectAdmin(t, cluster.postgres)));
    const { caller, serve } = await cluster.joinBoth();
    await serve({ double: doubler().double });

    await locker.query("begin; lock reach.context_entries, reach.task_history in share mode");
    const writing = caller.context.write({ content: "cut short" }).catch((error) => error);
    await caller.call("double", 1);
    const blocked = "select from pg_stat_activity where wait_event_type = 'Lock' and query ~ $1";
    for (const table of ["context_entries", "task_history"]) {
      await expect.poll(async () => (await admin.query(blocked, [table])).rowCount).toBeGreaterThan(0);
    }
    await admin.query("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'reach:reach'");
    await locker.query("commit");

    // The SDK sends a write again for two seconds.
    expect(await writing).toMatchObject((await writing) instanceof Error ? unavailable : { content: "cut short" });
    await expect.poll(cluster.notReady).toEqual([]);
    const entry = await caller.context.write({ content: "later" });
    expect(await caller.context.get(entry.id)).toEqual(entry);
    await expect.poll(() => archived(admin)).toBe(1);
  });

  test.for(["in a black hole", "dead"])(
    "while it is %s, context fails in bounded time and tasks go on",
    async (how, t) => {
      const { expect } = t;
      const cluster = await startOwnCluster(t, { proxied: ["postgres"] });
      const link = await cluster.proxyTo(cluster.urls[1]);
      const [caller, host] = await Promise.all([cluster.join(), cluster.join([link.url])]);
      const card = { name: "worker", capabilities: { double: doubler().double }, onError() {} };
      const agent = await host.serve(card);
      const before = await caller.context.write({ content: "before" });

      if (how === "dead") await cluster.postgres.kill();
      else cluster.proxies.postgres.freeze();
      await Promise.all([
        expect(caller.context.write({ content: "during" })).rejects.toMatchObject(unavailable),
        expect(caller.context.get(before.id)).rejects.toMatchObject(unavailable),
        expect(caller.context.chain(before.id)).rejects.toMatchObject(unavailable),
      ]);
      await expect.poll(cluster.notReady).toEqual(["registry", "context-hub"]);

      // An instance whose stream closes comes back, and the same agent can be started again.
      link.freeze("new");
      link.cut();
      await expect.poll(() => liveInstances(caller, "worker")).toEqual([]);
      link.thaw();
      await expect.poll(() => liveInstances(caller, "worker")).toEqual([agent.id]);
      const another = await caller.serve(card);
      const handles = await Promise.all(
        [agent, another].map(({ id }, n) => caller.submit("double", n, { instance: id })),
      );
      expect(await resultsOf(handles)).toEqual([0, 2]);

      // The connections that were open stay dead, with no word of it.
      if (how === "dead") await cluster.postgres.restart();
      else cluster.proxies.postgres.thaw("new");
      await expect.poll(cluster.notReady, { timeout: 90_000 }).toEqual([]);
      await expect.poll(() => caller.context.get(before.id), { timeout: 90_000 }).toEqual(before);
      const admin = await connectAdmin(t, cluster.postgres);
      await expect.poll(() => archived(admin), { timeout: 90_000 }).toBe(2);
      await host.serve({ name: "newcomer", capabilities: { greet: () => "hello" } });
      expect(await caller.call("greet")).toBe("hello");
    },
  );
});
