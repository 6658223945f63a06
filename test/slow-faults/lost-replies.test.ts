import { Redis } from "ioredis";
import { describe, test } from "vitest";
import { attemptOutcomes } from "../support/fault-scenes.ts";
import { startOwnCluster } from "../support/own-mesh.ts";
import { gate } from "../support/two-routers.ts";

/** A commit that names such a key. In Redis's protocol, a `*` begins the next command. */
const commitOf = (key: string) => new RegExp(`#call:[^*]*:${key}:`);

describe.concurrent("Duplicates", () => {
  test.for(["the connection is cut", "the call times out"])(
    "a submit, a claim and a finish whose replies Redis loses make one task and one attempt, when %s",
    async (how, t) => {
      const { expect } = t;
      // With one place and one slot, a count that leaked would stop the next task.
      const env = { REACH_MAX_QUEUED_TASKS: "1", REACH_LEASE_MS: "30000" };
      const cluster = await startOwnCluster(t, { routers: 1, env });
      const proxy = await cluster.proxyTo(cluster.redis.url);
      const unlucky = await cluster.startService("router", { REACH_REDIS_URL: proxy.url });
      const [witness, client] = await Promise.all([cluster.join(), cluster.join([unlucky.url])]);
      const states = async () => (await witness.tasks()).tasks.map(({ state }) => state);
      const finish = gate();
      const runs = [];
      async function work(input) {
        runs.push(input);
        await finish.opened;
        return input;
      }
      const serve = () => client.serve({ name: "worker", concurrency: 1, capabilities: { work }, onError() {} });
      await (await serve()).close();

      /** Does `step`, whose commit Redis applies, as the other router sees, and never confirms. */
      async function withReplyLost(key: string, state: string, step: () => unknown) {
        const lost = proxy.loseRepliesFrom(commitOf(key));
        const done = step();
        await lost;
        await expect.poll(states).toEqual([state]);
        if (how === "the connection is cut") proxy.cut();
        return done;
      }

      const handle = await withReplyLost("unfinished", "queued", () =>
        client.submit("work", "first", { maxAttempts: 1 }),
      );
      await withReplyLost("held", "assigned", serve);
      await expect.poll(states).toEqual(["running"]);
      const result = handle.result();
      await withReplyLost("followers", "succeeded", finish.open);

      expect(await result).toBe("first");
      expect([await states(), await attemptOutcomes(handle)]).toEqual([["succeeded"], ["succeeded"]]);
      expect(await client.call("work", "second")).toBe("second");
      expect(runs).toEqual(["first", "second"]);
      expect(proxy.accepted()).toBeGreaterThanOrEqual(4);

      const redis = new Redis(cluster.redis.url);
      t.onTestFinished(() => redis.disconnect());
      const leftOver = async () =>
        (await redis.keys("*")).filter((key) => /#claims|:(held|queue|unfinished):/.test(key));
      await expect.poll(leftOver).toEqual([]);
      await expect.poll(() => witness.agents({ status: ["idle", "busy"] })).toMatchObject([{ status: "idle" }]);
    },
  );
});
