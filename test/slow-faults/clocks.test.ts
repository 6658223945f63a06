import { describe, test } from "vitest";
import { attemptOutcomes, liveInstances } from "../support/fault-scenes.ts";
import { heartbeatMs, leaseMs, startOwnCluster } from "../support/own-mesh.ts";

const tenMinutesMs = 600_000;
const waitMs = 2000;
const shiftedBy = (ms: number) => ["--import", `${new URL(`../support/shifted-clock.mjs?ms=${ms}`, import.meta.url)}`];

const agentProgram = `
  import { setTimeout as sleep } from "node:timers/promises";
  import { connect } from "agent-reach";
  async function work({ takesMs, failFirst }, task) {
    if (failFirst && task.attempt === 1) throw new Error("not yet");
    await sleep(takesMs, null, { signal: task.signal });
    return "done";
  }
  const agent = await (await connect()).serve({ name: "worker", capabilities: { work }, onError() {} });
  console.log("ready", agent.id);`;

/** Says how each call ended, and after how long by a clock that is never shifted. */
const clientProgram = `
  import { connect } from "agent-reach";
  const mesh = await connect();
  async function timed([name, [input, options]]) {
    const since = performance.now();
    const ending = await mesh.call("work", input, { maxAttempts: 1, ...options }).catch(({ reason }) => reason);
    return [name, { ending, ms: performance.now() - since }];
  }
  const endings = await Promise.all(Object.entries(JSON.parse(process.env.CALLS)).map(timed));
  console.log("ended", JSON.stringify(Object.fromEntries(endings)));`;

const forEver = { takesMs: 3_600_000 };
/** The input, the options, the ending, and the least time that it takes. Ten minutes more would outlast the test. */
const calls = {
  delay: [{}, { delayMs: waitMs }, "done", waitMs],
  backoff: [{ failFirst: true }, { maxAttempts: 2, backoffMs: waitMs }, "done", 0.75 * waitMs],
  timeout: [forEver, { timeoutMs: waitMs }, "TIMED_OUT", waitMs],
  idleTimeout: [forEver, { idleTimeoutMs: waitMs }, "TIMED_OUT", waitMs],
  totalTimeout: [forEver, { totalTimeoutMs: waitMs }, "TIMED_OUT", waitMs],
  twoLeases: [{ takesMs: 2 * leaseMs }, { timeoutMs: 120_000, totalTimeoutMs: 120_000 }, "done", 2 * leaseMs],
};
/** Timers and the store count whole milliseconds, and a router knows the store's time only as well as a round trip. */
const slackMs = 250;

describe.concurrent("Clocks", () => {
  test.for([
    ["ahead", tenMinutesMs],
    ["behind", -tenMinutesMs],
  ])(
    "waits and leases keep their length with an agent, a client or a router ten minutes %s",
    async ([, shiftMs], t) => {
      const { expect } = t;
      const cluster = await startOwnCluster(t, { routers: 1 });

      async function expectShifted(child) {
        const [, time] = await child.waitFor(/^the time is (\S+)/m);
        expect(Math.abs(Date.parse(time) - Date.now() - shiftMs)).toBeLessThan(tenMinutesMs / 4);
      }

      async function check(shifted: string, urls = cluster.urls) {
        const namespace = shifted;
        async function run(role: string, program: string, env = {}) {
          const settings = { REACH_URL: urls.join(","), REACH_NAMESPACE: namespace, ...env };
          const child = cluster.run(program, settings, role === shifted ? shiftedBy(shiftMs) : []);
          if (role === shifted) await expectShifted(child);
          return child;
        }
        const witness = await cluster.join(cluster.urls, { namespace });
        const agent = await run("agent", agentProgram);
        const [, id] = await agent.waitFor(/^ready (\S+)/m);
        const client = await run("client", clientProgram, { CALLS: JSON.stringify(calls) });
        const ended = JSON.parse((await client.waitFor(/^ended (.*)\n/m))[1]);
        for (const [name, [, , ending, leastMs]] of Object.entries(calls)) {
          expect(ended[name].ending, `${name}, with the ${shifted} shifted`).toBe(ending);
          expect(ended[name].ms, `${name}, with the ${shifted} shifted`).toBeGreaterThan(leastMs - slackMs);
        }
        expect(await liveInstances(witness, "worker")).toEqual([id]);

        const held = await witness.submit("work", forEver, { maxAttempts: 1 });
        await expect.poll(async () => (await held.get()).state).toBe("running");
        const since = performance.now();
        agent.pause();
        await expect.poll(() => attemptOutcomes(held)).toEqual(["lost"]);
        expect(performance.now() - since).toBeGreaterThan(leaseMs - 4 * heartbeatMs);
      }

      await Promise.all([check("agent"), check("client")]);
      // Last, since it works in every namespace. As "all" it also checks leases as a registry, and expires history.
      const router = await cluster.startService("all", {}, { nodeFlags: shiftedBy(shiftMs) });
      await expectShifted(router);
      await check("router", [router.url]);
    },
  );
});
