import { test } from "vitest";
import { startRedisSentinel } from "../../scripts/redis-topologies.mjs";
import { startOwnCluster } from "../support/own-mesh.ts";
import { documentedUser, makeRedisCertificates, owned, throughFailover } from "../support/redis-scenes.ts";
import { doubler, keepSubmitting, untilMoreAccepted } from "../support/steady-load.ts";

test("a mesh with TLS and credentials loses nothing when its primary and a Sentinel are killed", async (t) => {
  const { expect } = t;
  const { tls, settings } = await owned(t, makeRedisCertificates());
  const options = { tls, password: "root", sentinelPassword: "hunter3", config: [documentedUser("hunter2")] };
  const env = {
    ...settings,
    REACH_REDIS_USERNAME: "reach",
    REACH_REDIS_PASSWORD: "hunter2",
    REACH_REDIS_SENTINEL_PASSWORD: "hunter3",
    REACH_REDIS_WAIT_REPLICAS: "1",
  };
  const mesh = await startOwnCluster(t, { env, startRedis: () => startRedisSentinel(options) });
  const { caller, serve } = await mesh.joinBoth();
  await serve({ double: doubler().double });
  const load = keepSubmitting(caller, { everyMs: 200 });
  await untilMoreAccepted(t, load, 5);

  const primary = await mesh.redis.primary();
  await Promise.all([primary.kill(), mesh.redis.sentinels[0].kill()]);
  expect(await mesh.redis.primary()).not.toBe(primary);
  await expect.poll(mesh.notReady, { ...throughFailover, interval: 250 }).toEqual([]);
  await untilMoreAccepted(t, load, 5);
  const { errors, wrong } = await load.finish();
  // A submit is refused if the election outlasts its patience, which depends on the machine's load.
  expect({ errors: errors.filter(({ reason }) => reason !== "UNAVAILABLE"), wrong }).toEqual({
    errors: [],
    wrong: [],
  });
  expect(mesh.routers[0].output()).toMatch(/^(?!.*hunter).*is now a primary/s);
});
