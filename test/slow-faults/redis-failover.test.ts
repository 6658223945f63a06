import { describe, test } from "vitest";
import { resultsOf } from "../support/fault-scenes.ts";
import { startOwnCluster } from "../support/own-mesh.ts";
import { adminOf, startReplicaOf } from "../support/redis-admin.ts";
import { doubler, keepSubmitting, untilMoreAccepted } from "../support/steady-load.ts";
import { aborted, gate } from "../support/two-routers.ts";

async function startWithReplica(t, env = {}) {
  let replica: Awaited<ReturnType<typeof startReplicaOf>>;
  async function prepare({ redis }) {
    replica = await startReplicaOf(t, redis);
  }
  const cluster = await startOwnCluster(t, { env, prepare, proxied: ["redis"] });

  /** The address leads to the new primary, and the open sockets to the old one, which now follows it. */
  async function failOver() {
    const promoted = adminOf(t, replica);
    await promoted.config("SET", "repl-diskless-sync-delay", "0");
    await promoted.replicaof("NO", "ONE");
    await adminOf(t, cluster.redis).replicaof("127.0.0.1", replica.port);
    cluster.proxies.redis.repoint(replica.port);
  }
  return { cluster, replica, failOver };
}

describe.concurrent("Redis", () => {
  test("routers resume alone after a failover, and a task lost in the switch is not found", async (t) => {
    const { expect } = t;
    const { cluster, replica, failOver } = await startWithReplica(t);
    const { caller, serve } = await cluster.joinBoth();
    const { double } = doubler();
    const release = gate();
    const signals = [];
    let runs = 0;
    const early = await serve({ double, held: (n) => ++runs && release.opened.then(() => n) });
    const [kept, forgotten] = await Promise.all([
      caller.submit("double", 1, { delayMs: 5000 }),
      caller.submit("held", 7),
    ]);
    await expect.poll(async () => (await forgotten.get()).state).toBe("running");
    await replica.caughtUp();

    // The replica hears of none of this: an ending, an instance, and a task that runs on it.
    replica.link.freeze();
    release.open();
    await forgotten.result();
    const endless = (_input, { signal }) => signals.push(signal) && aborted(signal);
    const late = await serve({ double, endless }, { name: "latecomer", concurrency: 1 });
    const lost = await caller.submit("endless");
    const waiting = lost.result().catch((error) => error);
    await expect.poll(() => signals).toHaveLength(1);
    await failOver();

    expect(await waiting).toMatchObject({ reason: "NOT_FOUND" });
    await expect(lost.get()).rejects.toMatchObject({ reason: "NOT_FOUND" });
    await aborted(signals[0]);
    expect(await resultsOf([kept, caller.task(forgotten.id)])).toEqual([2, 7]);
    expect(runs).toBe(2);
    const fresh = await Promise.all([early, late].map(({ id }) => caller.submit("double", 4, { instance: id })));
    expect(await resultsOf(fresh)).toEqual([8, 8]);
    await expect.poll(cluster.notReady).toEqual([]);
    await expect.poll(() => caller.tasks({ state: ["queued", "assigned", "running"] })).toMatchObject({ tasks: [] });
  });

  test("with REACH_REDIS_WAIT_REPLICAS, nothing is acknowledged that a failover then loses", async (t) => {
    const { expect } = t;
    const { cluster, replica, failOver } = await startWithReplica(t, { REACH_REDIS_WAIT_REPLICAS: "1" });
    const { caller, serve } = await cluster.joinBoth();
    await serve({ double: doubler().double });
    // Delayed, so that history cannot have kept what Redis lost.
    const load = keepSubmitting(caller, { optionsOf: () => ({ delayMs: 15_000 }) });
    await untilMoreAccepted(t, load);

    replica.link.freeze();
    await expect.poll(cluster.notReady).toEqual(["registry", "router-1", "router-2"]);
    expect(cluster.routers[0].stderr()).toContain("REACH_REDIS_WAIT_REPLICAS");
    await failOver();

    await expect.poll(cluster.notReady).toEqual([]);
    await untilMoreAccepted(t, load);
    expect(await load.finish()).toEqual({ errors: [], wrong: [] });
  });
});
