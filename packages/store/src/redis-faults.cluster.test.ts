import { once } from "node:events";
import { connect, createServer } from "node:net";
import { defaultLimits } from "@agent-reach/protocol";
import { Redis } from "ioredis";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { freePort, startRedis } from "../../../scripts/servers.mjs";
import { startProxy } from "../../../test/support/proxy.ts";
import { openRedisStore } from "./redis-store.ts";
import { add, always, put, take } from "./store.suite.ts";
import { Primary } from "./topology/primary.ts";

// These tests do harm to their server, so each has its own.
let server: Awaited<ReturnType<typeof startRedis>>;
let admin: Redis;
beforeEach(async () => {
  server = await startRedis({ fsync: "always" });
  admin = new Redis(server.url).on("error", () => {});
});
afterEach(async () => {
  vi.useRealTimers();
  admin.disconnect();
  await server.stop();
});

async function open({ url = server.url, limits = {}, warn = (_message) => {} } = {}) {
  const store = await openRedisStore({ url, mesh: "reach", limits: { ...defaultLimits, ...limits }, warn });
  onTestFinished(() => store.close());
  return store;
}

const next = (version) => ({ guards: [{ on: "version", key: "a", version }], writes: [put("a", version + 1)] });
const versionOf = async (store) => (await store.read("n", { records: ["a"] })).records[0]?.version;
const unavailable = (text) => ({ reason: "UNAVAILABLE", message: expect.stringContaining(text) });

test("a primary that is connected and has not passed its first probe says so", async () => {
  const endpoint = { address: { host: "127.0.0.1", port: server.port }, db: 0, mode: "standalone" };
  let fault: unknown;
  const primary = new Primary(endpoint, async () => (fault = primary.fault()), { limits: defaultLimits, warn() {} });
  onTestFinished(() => primary.close());
  await primary.open();
  expect(fault).toMatchObject(unavailable("is connected, but not yet known to take calls"));
});

/** A relay whose new connections go to `port`, and which can lose replies alone. */
async function startRelay(port) {
  const relay = { port, mute: false, url: "", sockets: [] };
  const listener = createServer((client) => {
    const target = connect(relay.port, "127.0.0.1");
    client.pipe(target).on("close", () => client.destroy());
    target.on("data", (bytes) => relay.mute || client.write(bytes));
    for (const socket of [client, target]) relay.sockets.push(socket.on("error", () => {}));
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  relay.url = `redis://127.0.0.1:${listener.address().port}`;
  onTestFinished(() => {
    for (const socket of relay.sockets) socket.destroy();
    listener.close();
  });
  return relay;
}

test("a commit whose reply is cut is sent again, applies once and gives its first answer", async () => {
  const relay = await startRelay(server.port);
  const [store, direct] = [await open({ url: relay.url }), await open()];
  await store.commit("n", [always(add("queue", "t1", 1), add("queue", "t2", 2))]);
  relay.mute = true;
  const calls = [store.commit("n", [next(0), always(take(1))]), store.commit("n", [next(1)])];
  await expect.poll(() => versionOf(direct)).toBe(2);
  for (const socket of relay.sockets) socket.destroy();
  relay.mute = false;
  const [first, second] = await Promise.all(calls);
  const { claims, sizes } = await direct.read("n", { claims: ["t1"], sizes: ["queue", "held"] });
  expect(first).toMatchObject([
    { applied: true },
    { take: { taken: [{ id: "t1", stamp: claims[0].stamp }], left: 1 } },
  ]);
  expect([second, sizes]).toEqual([[{ applied: true }], [1, 1]]);
  for (const key of await admin.keys("*#call:*")) expect(await admin.ttl(key)).toBeGreaterThan(30);
});

test("a commit that passes its deadline fails, and is void when it arrives after all", async () => {
  const proxy = await startProxy(server.url);
  onTestFinished(() => proxy.close());
  const store = await open({ url: proxy.url, limits: { requestTimeoutMs: 1_000 } });
  proxy.freeze();
  await expect(store.commit("n", [next(0)])).rejects.toMatchObject(unavailable("does not answer"));
  await expect.poll(() => store.ready()).toBe(false);
  // The estimate of the server's time may be a millisecond ahead.
  await expect.poll(() => store.now()).toBeGreaterThan(store.now() + 2);
  proxy.thaw();
  await expect.poll(() => store.ready()).toBe(true);
  expect(await versionOf(store)).toBeUndefined();
});

test("SCRIPT FLUSH under load neither fails nor reorders a call", async () => {
  const store = await open();
  const calls = [];
  for (let version = 0; version < 300; version++) {
    calls.push(store.commit("n", [next(version)]));
    if (version % 10 === 0) await admin.script("FLUSH");
  }
  expect((await Promise.all(calls)).flat()).toEqual(Array(300).fill({ applied: true }));
});

test("fails at once while Redis is away, and goes on after its restart", async () => {
  const store = await open({ limits: { requestTimeoutMs: 600_000 } });
  const [, before] = await store.commit("n", [next(0), always(add("queue", "t", 1), take(1))]);
  await server.kill();
  await expect.poll(() => store.ready()).toBe(false);
  await expect(store.commit("n", [next(1)])).rejects.toMatchObject(unavailable(`Redis at 127.0.0.1:${server.port}`));
  await server.restart();
  await expect.poll(() => store.ready()).toBe(true);
  const [applied, after] = await store.commit("n", [next(1), always(add("queue", "t", 1), take(1))]);
  expect(applied).toEqual({ applied: true });
  expect(after.take.taken[0].stamp).toBeGreaterThan(before.take.taken[0].stamp);
});

test("leaves a primary that was demoted, even when idle", async () => {
  const promoted = await startRedis();
  onTestFinished(() => promoted.stop());
  const relay = await startRelay(server.port);
  const store = await open({ url: relay.url });
  await (await open({ url: promoted.url })).commit("n", [always(put("a", 5))]);
  relay.port = promoted.port;
  await admin.replicaof("127.0.0.1", promoted.port);
  await expect.poll(() => relay.sockets.length > 2 && store.ready()).toBe(true);
  expect(await store.commit("n", [next(5)])).toEqual([{ applied: true }]);
});

test("a full Redis refuses new work whole, and lets accepted work drain", async () => {
  const store = await open();
  await store.commit("n", [always(add("queue", "t1", 1))]);
  await admin.config("SET", "maxmemory", "1");
  const results = await store.commit("n", [{ ...always(put("b", 1), add("queue", "t2", 2)), optional: true }, next(0)]);
  expect(results).toEqual([{ applied: false, guard: -1, full: true }, { applied: true }]);
  expect(await store.read("n", { records: ["a", "b"], sizes: ["queue"] })).toMatchObject({
    records: [{ version: 1 }, undefined],
    sizes: [1],
  });
  const drained = await (await open()).commit("n", [always(put("a", 1, "", 60_000), take(1))]);
  expect(drained).toMatchObject([{ take: { taken: [{ id: "t1" }] } }]);
});

test("like writes in one call gather into a few commands", async () => {
  const store = await open();
  const submit = (_, i) => ({
    guards: [{ on: "size", index: "open", atMost: 1_000 }],
    writes: [
      put(`task${i}`, 1),
      put(`input${i}`, 1),
      add("open", `${i}`, i + 1),
      add("queue", `${i}`, i + 1),
      add("queues", "queue", 0),
    ],
  });
  await store.commit("n", Array.from({ length: 256 }, submit));
  const stats = await admin.info("commandstats");
  const calls = (name) => Number(new RegExp(`cmdstat_${name}:calls=(\\d+)`).exec(stats)[1]);
  expect(["zcard", "mset", "zadd"].map(calls)).toEqual([1, 1, 3]);
});

test("every key of a namespace has one hash tag, the empty namespace's too", async () => {
  const store = await open();
  for (const namespace of ["", "a}b"])
    await store.commit(namespace, [always(put("{x}", 1), add("queue", "t", 1), take(1))]);
  const tags = (await admin.keys("*")).map((key) => /^reach:{(.*?)}/.exec(key)[1]);
  expect(new Set(tags)).toEqual(new Set([".", "a%7Db"]));
});

test("tells Redis's time, whatever the local wall clock says", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 600_000 });
  const store = await open();
  const serverNow = async () => Number((await admin.time())[0]) * 1000;
  const [before, told, after] = [await serverNow(), store.now(), await serverNow()];
  expect(told).toBeGreaterThan(before - 10_000);
  expect(told).toBeLessThanOrEqual(after + 1_001);
  vi.setSystemTime(Date.now() - 1_200_000);
  expect(await store.commit("n", [next(0)])).toEqual([{ applied: true }]);
});

test("warns of settings that lose data, and of no others", async () => {
  const warnings = [];
  const warn = (message) => warnings.push(message);
  await open({ warn });
  expect(warnings).toEqual([]);
  await admin.config("SET", "appendonly", "no", "maxmemory-policy", "volatile-lru");
  await open({ warn });
  expect(warnings).toEqual([expect.stringContaining("appendonly off"), expect.stringContaining("volatile-lru")]);
});

test("refuses a newer format, a bad URL, a wrong password and an absent server by name", async () => {
  await admin.set("reach:{.}#format", "2");
  await expect(open()).rejects.toThrow('store format "2", and this version reads format 1');
  await expect(open({ url: "localhost:6379" })).rejects.toThrow("redis://HOST:PORT");
  await admin.config("SET", "requirepass", "right");
  const wrong = open({ url: `redis://:secret@127.0.0.1:${server.port}` });
  await expect(wrong).rejects.toMatchObject(unavailable("WRONGPASS"));
  const port = await freePort();
  const error = await open({ url: `redis://:secret@127.0.0.1:${port}` }).catch((thrown) => thrown);
  expect(error).toMatchObject(unavailable(`Redis at 127.0.0.1:${port} does not answer (connect ECONNREFUSED`));
  expect(error.message).not.toContain("secret");
});
