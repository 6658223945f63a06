import { defaultLimits } from "@agent-reach/protocol";
import { describe, test } from "vitest";
import { add, always, increment, put, take } from "../../packages/store/src/store.suite.ts";
import { startRedisCluster } from "../../scripts/redis-topologies.mjs";
import { startOwnCluster } from "../support/own-mesh.ts";
import {
  clockAhead,
  namespacesByShard,
  owned,
  storeOn,
  throughFailover,
  unavailable,
} from "../support/redis-scenes.ts";
import { doubler, keepSubmitting, untilMoreAccepted } from "../support/steady-load.ts";

const [beside, second, third] = namespacesByShard();
/** Nothing fails over here, however loaded the machine. */
const steady = { replicas: 0, downAfterMs: 60_000 };
const next = (version) => ({
  guards: [{ on: "version", key: "a", version }],
  writes: [put("a", version + 1), increment("commits", 1)],
});

describe.concurrent("Redis Cluster", () => {
  test("while a namespace's slot moves to and fro, its calls keep their order and each applies once", async (t) => {
    const { expect } = t;
    const redis = await owned(t, startRedisCluster(steady));
    const store = await storeOn(t, redis.url);
    const homes = [await redis.primaryOf(third), await redis.primaryOf(second)];
    await store.commit(second, [next(0), always(add("queue", "t", 1), take(1))]);
    let version = 1;
    const [commits, reads] = [[], []];
    function callMore() {
      for (let n = 0; n < 10; n++) {
        commits.push(store.commit(second, [next(version++)]));
        reads.push(store.read(second, { records: ["a"] }).then(({ records }) => records[0].version));
      }
    }
    for (const to of [...homes, ...homes]) {
      callMore();
      await redis.moveSlot(second, to, async () => {
        const from = homes.find((node) => node !== to);
        await from.ask("CONFIG", "RESETSTAT");
        callMore();
        await expect.poll(() => from.ask("INFO", "errorstats")).toMatch(/TRYAGAIN|ASK/);
        callMore();
      });
      callMore();
      await Promise.all(commits);
    }
    expect((await Promise.all(commits)).flat()).toEqual(commits.map(() => ({ applied: true })));
    expect(await Promise.all(reads)).toEqual(reads.map((_, n) => n + 2));
    expect((await store.read(second, { scores: [{ index: "counts", member: "commits" }] })).scores).toEqual([version]);

    const hasty = await storeOn(t, redis.url, { limits: defaultLimits });
    await redis.moveSlot(second, homes[0], async () => {
      await expect(hasty.commit(second, [next(version)])).rejects.toMatchObject(unavailable("is moving this"));
    });
    expect(await store.commit(second, [next(version)])).toEqual([{ applied: true }]);
  });

  test("every shard goes by one time, whatever its own clock says", async (t) => {
    const { expect } = t;
    const redis = await owned(t, startRedisCluster({ ...steady, envOf: (n) => clockAhead(10 * (n - 1)) }));
    const stores = [await storeOn(t, redis.url), await storeOn(t, redis.url)];
    const minuteMs = 60_000;
    for (const namespace of [beside, second, third]) {
      const barred = (member, inMs) => [
        add("bars", member, (stores[0].now() + inMs) * 1000),
        { ...take(1), meters: [{ kind: "bar", index: "bars", member, slackMs: 0 }] },
      ];
      const [held, free] = await stores[1].commit(namespace, [
        always(add("queue", "t", 1), ...barred("future", minuteMs)),
        always(...barred("past", -minuteMs)),
      ]);
      expect([held.take.taken.length, free.take.taken.length]).toEqual([0, 1]);
      for (const time of [free.take.at, free.take.taken[0].stamp / 1000]) {
        expect(Math.abs(time - stores[0].now())).toBeLessThan(minuteMs);
      }
    }
    const clocks = (await stores[0].examine()).find(({ check }) => check === "clock");
    expect(clocks).toMatchObject({ level: "warning", message: expect.stringContaining("1200 s apart") });
  });

  test("a shard that is away stops only its own namespaces, and the doctor looks at every primary", async (t) => {
    const { expect } = t;
    const redis = await owned(t, startRedisCluster(steady));
    const [home, away, careless] = await Promise.all([beside, second, third].map(redis.primaryOf));
    await careless.ask("CONFIG", "SET", "maxmemory-policy", "allkeys-lru");
    await away.kill();
    const warnings = [];
    const url = `redis+cluster://127.0.0.1:${away.port},127.0.0.1:${careless.port}`;
    const store = await storeOn(t, url, { limits: defaultLimits, warn: (message) => warnings.push(message) });
    const write = (namespace) => store.commit(namespace, [always(put("a", 1))]).catch((error) => error);

    expect(warnings.join("\n")).toContain(`may drop tasks when full (127.0.0.1:${careless.port})`);
    expect(warnings.join("\n")).toContain("cluster-require-full-coverage is yes");
    const gone = unavailable(`Redis at 127.0.0.1:${away.port} does not answer`);
    const failures = (await store.examine()).filter(({ level }) => level === "failure");
    expect(failures).toMatchObject([{ check: "reachable", message: gone.message }]);
    expect([store.ready(), await write(third), await write(second)]).toMatchObject([true, [{ applied: true }], gone]);

    await away.restart();
    await expect.poll(() => write(second)).toEqual([{ applied: true }]);
    await home.kill();
    await expect.poll(() => store.ready()).toBe(false);
  });

  test("a mesh with a namespace on each shard loses nothing when a primary is killed and a slot moves", async (t) => {
    const { expect } = t;
    const env = { REACH_REDIS_WAIT_REPLICAS: "1", REACH_REDIS_PASSWORD: "hunter2" };
    const mesh = await startOwnCluster(t, { env, startRedis: () => startRedisCluster({ password: "hunter2" }) });
    const { redis } = mesh;
    const loads = await Promise.all(
      [beside, second, third].map(async (namespace) => {
        const host = await mesh.join(mesh.urls.toReversed(), { namespace });
        await host.serve({ name: "worker", capabilities: { double: doubler().double }, onError() {} });
        return keepSubmitting(await mesh.join(mesh.urls, { namespace }), { everyMs: 400 });
      }),
    );
    const goesOn = () => Promise.all(loads.map((load) => untilMoreAccepted(t, load, 3)));
    await goesOn();

    // It has the leases and the store's time too.
    const primary = await redis.primaryOf(beside);
    await primary.kill();
    const successor = await redis.primaryOf(beside);
    await primary.restart();
    await expect.poll(mesh.notReady, { ...throughFailover, interval: 250 }).toEqual([]);
    await goesOn();
    await redis.moveSlot(second, successor);
    await goesOn();

    for (const { errors, wrong } of await Promise.all(loads.map((load) => load.finish()))) {
      // A submit is refused if the election outlasts its patience, which depends on the machine's load.
      expect({ errors: errors.filter(({ reason }) => reason !== "UNAVAILABLE"), wrong }).toEqual({
        errors: [],
        wrong: [],
      });
    }
  });
});
