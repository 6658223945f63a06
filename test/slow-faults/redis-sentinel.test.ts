import { describe, test, vi } from "vitest";
import { RedisConnection } from "../../packages/store/src/redis-connection.ts";
import { add, always, increment, put, take } from "../../packages/store/src/store.suite.ts";
import { startRedisSentinel } from "../../scripts/redis-topologies.mjs";
import { startRedis } from "../../scripts/servers.mjs";
import { clockAhead, owned, storeOn, throughFailover, unavailable } from "../support/redis-scenes.ts";

const next = (version) => ({
  guards: [{ on: "version", key: "a", version }],
  writes: [put("a", version + 1), increment("commits", 1)],
});
const stampIn = async (store, namespace) =>
  (await store.commit(namespace, [always(add("queue", "t", 1), take(1))]))[0].take.taken[0].stamp;
const stateOf = async (store) => {
  const { records, scores } = await store.read("n", {
    records: ["a"],
    scores: [{ index: "counts", member: "commits" }],
  });
  return { version: records[0]?.version, commits: scores[0] };
};

/** Only an order makes these fail over, and the deposed primary goes on taking writes. */
async function startObedient(t, options = {}) {
  const redis = await owned(t, startRedisSentinel({ replicas: 1, downAfterMs: 60_000, ...options }));
  await redis.nodes[0].ask("ACL", "SETUSER", "default", "-slaveof", "-replicaof");
  const order = () => redis.sentinels[0].ask("SENTINEL", "FAILOVER", "reach").catch((error) => error.message);
  return { ...redis, failOver: () => t.expect.poll(order, throughFailover).toBe("OK") };
}

function untilOn(t, store, { port }) {
  const primaries = async () => (await store.examine()).find(({ check }) => check === "eviction")?.message;
  return t.expect.poll(primaries, { ...throughFailover, interval: 200 }).toContain(`:${port}`);
}

describe.concurrent("Redis Sentinel", () => {
  test("unanswered commits go to the new primary, in order, and each applies once", async (t) => {
    const { expect } = t;
    const { url, nodes, failOver } = await startObedient(t, { replicas: 2 });
    const opened = vi.spyOn(RedisConnection.prototype, "open");
    const [store, waiting] = [await storeOn(t, url), await storeOn(t, url, { waitReplicas: 1 })];
    const other = await storeOn(t, nodes[0].url);
    const connections = opened.mock.contexts.filter(({ name }) => name === other.name).slice(0, 2);
    for (const { client } of connections) client.stream.pause();

    // The replicas have the first two, and the primary runs none of the others.
    const calls = [0, 1].map((version) => store.commit("n", [next(version)]));
    const unconfirmed = waiting.commit("m", [next(0)]).catch((error) => error);
    await expect.poll(() => stateOf(other)).toEqual({ version: 2, commits: 2 });
    for (const node of nodes) await expect.poll(() => node.ask("KEYS", "*}:a")).toHaveLength(2);
    await expect
      .poll(() => Promise.all(nodes.map((node) => node.ask("DBSIZE"))).then((sizes) => new Set(sizes).size))
      .toBe(1);
    await nodes[0].ask("CLIENT", "PAUSE", 600_000, "WRITE");
    calls.push(...[2, 3].map((version) => store.commit("n", [next(version)])));
    await failOver();

    expect((await Promise.all(calls)).flat()).toEqual(Array(4).fill({ applied: true }));
    expect(await stateOf(store)).toEqual({ version: 4, commits: 4 });
    expect(await unconfirmed).toMatchObject(unavailable("before a write was replicated"));
  });

  test("a deposed primary is left though it takes writes, and no stamp goes back with the new one's clock", async (t) => {
    const { expect } = t;
    const { url, nodes, sentinels, failOver } = await startObedient(t, { envOf: (n) => (n ? clockAhead(-10) : {}) });
    const store = await storeOn(t, url);
    const [stamp, time] = [await stampIn(store, "before"), store.now()];
    await failOver();
    await untilOn(t, store, nodes[1]);
    expect((await nodes[0].ask("ROLE"))[0]).toBe("master");
    // A namespace with no stamp is as one whose latest were lost.
    expect(await stampIn(store, "after")).toBeGreaterThan(stamp);
    expect(store.now()).toBeGreaterThanOrEqual(time);

    // The one Sentinel that is left knows of no failover.
    const [stale, ...others] = sentinels;
    await Promise.all(others.map((sentinel) => sentinel.kill()));
    const stranger = await owned(t, startRedis());
    await stale.ask("SENTINEL", "REMOVE", "reach");
    await stale.ask("SENTINEL", "MONITOR", "reach", "127.0.0.1", stranger.port, 2);
    const asked = vi.spyOn(RedisConnection.prototype, "ask");
    const looks = () =>
      asked.mock.contexts.filter(
        ({ name }, n) => name.endsWith(`:${stale.port}`) && asked.mock.calls[n][1] === "MASTER",
      );
    await expect.poll(() => looks().length).toBeGreaterThan(1);
    await store.commit("n", [next(0)]);
    expect([await nodes[1].ask("KEYS", "*}:a"), await nodes[0].ask("KEYS", "*}:a")]).toEqual([["reach:{n}:a"], []]);
    const warnings = (await store.examine()).filter(({ check, level }) => check === "failover" && level === "warning");
    expect(warnings.map(({ message }) => message).join()).toMatch(
      new RegExp(`no replica.*Sentinel at 127.0.0.1:${others[0].port}`),
    );
  });
});
