import { defaultLimits } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { startRedis } from "../../../scripts/servers.mjs";
import { startProxy } from "../../../test/support/proxy.ts";
import { adminOf, startReplicaOf } from "../../../test/support/redis-admin.ts";
import { openRedisStore } from "./redis-store.ts";
import { always, put } from "./store.suite.ts";

const shortage = { reason: "UNAVAILABLE", message: expect.stringContaining("REACH_REDIS_WAIT_REPLICAS asks for 1") };

async function startPrimary(t) {
  const primary = await startRedis();
  t.onTestFinished(() => primary.stop());
  return primary;
}

async function open(t, { url }, requestTimeoutMs = 4_000) {
  const limits = { ...defaultLimits, requestTimeoutMs };
  const store = await openRedisStore({ url, mesh: "reach", limits, warn() {}, waitReplicas: 1 });
  t.onTestFinished(() => store.close());
  const has = async (key) => (await store.read("n", { records: [key] })).records[0] !== undefined;
  return { store, has, write: (key) => store.commit("n", [always(put(key, 1))]) };
}

test("a start with too few replicas is refused by the setting's name", async (t) => {
  await expect(open(t, await startPrimary(t))).rejects.toMatchObject(shortage);
});

test("no commit is answered before a replica has it, and while none keeps up, none is applied", async (t) => {
  const primary = await startPrimary(t);
  const replica = await startReplicaOf(t, primary);
  const { store, has, write } = await open(t, primary);
  await Promise.all(Array.from({ length: 100 }, (_, n) => write(`early${n}`)));
  expect(await adminOf(t, replica).keys("*:early*")).toHaveLength(100);

  replica.link.freeze();
  await expect(write("doubtful")).rejects.toMatchObject(shortage);
  await expect(write("refused")).rejects.toMatchObject(shortage);
  expect([await has("doubtful"), await has("refused")]).toEqual([true, false]);
  await expect.poll(() => store.ready()).toBe(false);

  replica.link.thaw();
  await expect.poll(() => store.ready()).toBe(true);
  expect(await write("later")).toEqual([{ applied: true }]);
});

test("the replicas of another primary do not vouch for a commit", async (t) => {
  const [old, next] = await Promise.all([startPrimary(t), startPrimary(t)]);
  const [replica] = await Promise.all([startReplicaOf(t, old), startReplicaOf(t, next)]);
  const proxy = await startProxy(old.url);
  t.onTestFinished(() => proxy.close());
  const { write } = await open(t, proxy, 60_000);

  replica.link.freeze();
  const writing = write("lost");
  const admin = adminOf(t, old);
  await expect.poll(() => admin.keys("*:lost")).toHaveLength(1);
  await proxy.whenSent(/wait/i);
  proxy.repoint(next.url);
  proxy.cut();
  await expect(writing).rejects.toMatchObject({ reason: "UNAVAILABLE" });
});
