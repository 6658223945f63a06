import { randomBytes } from "node:crypto";
import { defaultLimits } from "@agent-reach/protocol";
import { openPostgres } from "@agent-reach/sql";
import { openRedisStore } from "@agent-reach/store";
import { expect, onTestFinished, test } from "vitest";
import { startProxy } from "../../../test/support/proxy.ts";
import { cardOf, startReplica } from "./registry.suite.ts";

async function startBehindProxies(limits = {}) {
  const shared = { mesh: `test_${randomBytes(6).toString("hex")}`, limits: defaultLimits, warn() {} };
  const redis = await startProxy(process.env.REACH_TEST_REDIS_URL);
  const postgres = await startProxy(process.env.REACH_TEST_POSTGRES_URL);
  const store = await openRedisStore({ ...shared, url: redis.url });
  const sql = await openPostgres({ ...shared, url: postgres.url });
  async function startAnother() {
    const replica = await startReplica({ store, sql }, () => "default", limits);
    onTestFinished(() => replica.service.stop());
    return replica;
  }
  onTestFinished(async () => {
    await Promise.all([store.close(), sql.close()]);
    await Promise.all([redis.close(), postgres.close()]);
  });
  return { redis, postgres, store, replica: await startAnother(), startAnother };
}

test("time during which the store was away does not count against a lease", async () => {
  const leaseMs = 1_500;
  const { redis, store, replica } = await startBehindProxies({ leaseMs, heartbeatMs: 100 });
  const aLeaseLater = () => expect.poll(() => store.now()).toBeGreaterThan(store.now() + leaseMs);
  await aLeaseLater();
  await replica.register("i1", cardOf("a"));
  redis.freeze();
  await aLeaseLater();
  const backAt = store.now();
  redis.thaw();
  await expect.poll(() => replica.members()).toEqual([]);
  expect(store.now()).toBeGreaterThanOrEqual(backAt + leaseMs);
});

test("while the database is away, instances renew, move and leave, and the roster follows", async () => {
  const { postgres, replica } = await startBehindProxies({ leaseMs: 3_600_000 });
  const card = cardOf("a", ["c"]);
  await Promise.all([replica.register("i1", card), replica.register("i2", card)]);
  expect(await replica.members()).toEqual(["i1", "i2"]);
  await postgres.close();

  expect(await replica.renew({ instanceId: "i1", active: 1 })).toEqual([]);
  await replica.register("i1", card, { epoch: 2n, routerId: "r2" });
  await replica.deregister("i2");
  expect((await replica.call("getRoster")).members).toMatchObject([{ instanceId: "i1", routerId: "r2" }]);
  await expect(replica.register("i3", cardOf("b"))).rejects.toMatchObject({ reason: "UNAVAILABLE" });
  expect(await replica.members()).toEqual(["i1"]);
});

test("while the database is away, a card that was stored before can come again, with any instance", async () => {
  const { postgres, replica, startAnother } = await startBehindProxies({ leaseMs: 3_600_000 });
  const card = cardOf("a", ["c"]);
  await replica.register("i1", card);
  // As after a restart, this one has only been watched.
  const fresh = await startAnother();
  await Promise.all([postgres.whenSent(/registry_cards/), fresh.watch("watchRoster")()]);
  await fresh.members();
  await postgres.close();

  await fresh.deregister("i1");
  expect(await fresh.members()).toEqual([]);
  await fresh.register("i1", card, { epoch: 2n });
  await fresh.register("i2", card);
  expect(await fresh.members()).toEqual(["i1", "i2"]);
});

test("a namespace holds 10,000 live instances, and no more", async () => {
  const { replica } = await startBehindProxies({ leaseMs: 3_600_000 });
  const card = cardOf("a");
  for (let from = 0; from < 10_000; from += 1_000) {
    await Promise.all(Array.from({ length: 1_000 }, (_, i) => replica.register(`${from + i}`.padStart(64, "i"), card)));
  }
  await expect(replica.register("extra", card)).rejects.toThrow("limit of 10000 live instances");
  expect(await replica.members()).toHaveLength(10_000);
  await replica.deregister("0".padStart(64, "i"));
  await replica.register("extra", card);
});
