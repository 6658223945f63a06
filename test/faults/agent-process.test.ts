// What happens to an agent's process, and to its tasks, on a signal or when its event loop is blocked.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { attemptOutcomes, liveInstances, proxyTo } from "../support/fault-scenes.ts";
import { spawnProcess, tempFolder } from "../support/processes.ts";
import { useTwoRouters } from "../support/two-routers.ts";

const leaseMs = 2_000;
const scene = useTwoRouters({ heartbeatMs: 200, leaseMs, leaseMarginMs: 300, reconnectGraceMs: 500 });
const program = fileURLToPath(new URL("../support/holding-agent.mjs", import.meta.url));
/** Past the deadline of any test. */
const never = 3_600_000;

async function withHolder(options = {}) {
  const parts = await scene();
  const proxy = await proxyTo(parts.mesh.urls[1]);
  const env = { REACH_URL: proxy.url, REACH_NAMESPACE: parts.namespace };
  const holder = spawnProcess(process.execPath, [program, JSON.stringify(options)], { env });
  const [, id] = await holder.waitFor(/^ready (\S+)\n/m);
  async function hold(taskOptions = {}) {
    const handle = await parts.caller.submit("hold", null, taskOptions);
    await holder.waitFor(new RegExp(`holding ${handle.id}`));
    return handle;
  }
  const untilDraining = () => expect.poll(() => parts.caller.agents({ status: "draining" })).toHaveLength(1);
  return { ...parts, proxy, holder, id, hold, untilDraining };
}

describe("on SIGTERM an agent", () => {
  test("whose task needs three more leases takes no new ones, runs it once, keeps its result and exits with 0", async () => {
    const { caller, holder, hold, untilDraining } = await withHolder({ drainTimeoutMs: never });
    const held = await hold();
    holder.signal("SIGTERM");
    await untilDraining();
    // As under npm, which passes on a signal that the process has had already.
    holder.signal("SIGTERM");
    const later = await caller.submit("hold");
    await sleep(3 * leaseMs);
    holder.signal("SIGUSR2");
    expect(await held.result()).toBe("held");
    expect(await holder.exited).toMatchObject({ code: 0 });
    expect(await attemptOutcomes(held)).toEqual(["succeeded"]);
    expect(await later.get()).toMatchObject({ state: "queued", attempts: [] });
  });

  test("hands its tasks back at its deadline, and exits with 0 though its handlers go on", async () => {
    const { caller, serve, holder, hold } = await withHolder({ drainTimeoutMs: 200 });
    const held = await hold({ maxAttempts: 1 });
    await caller.broadcast();
    await holder.waitFor(/stuck in a broadcast/);
    await serve({ hold: () => "rescued" });
    holder.signal("SIGTERM");
    await expect.poll(() => holder.process.exitCode, { timeout: 20_000 }).toBe(0);
    expect(await held.result()).toBe("rescued");
    expect(await attemptOutcomes(held)).toEqual(["released", "succeeded"]);
  });

  test.each(["close", "freeze"])(
    "exits with 0 by its deadline when its link to the router is gone (%s), and loses no task",
    async (harm) => {
      const { serve, proxy, holder, hold } = await withHolder({ drainTimeoutMs: 200 });
      const held = await hold();
      await proxy[harm]();
      holder.signal("SIGTERM");
      await expect.poll(() => holder.process.exitCode, { timeout: 20_000 }).toBe(0);
      await serve({ hold: () => "rescued" });
      expect(await held.result()).toBe("rescued");
    },
  );

  test("that is idle, with the router unreachable, does not wait for its deadline", async () => {
    const { proxy, holder } = await withHolder({ drainTimeoutMs: never });
    await proxy.close();
    holder.signal("SIGTERM");
    expect(await holder.exited).toMatchObject({ code: 0 });
  });

  test("drains, and leaves the ending to a program that listens too, which nothing then keeps alive", async () => {
    const { serve, holder } = await withHolder({ ownListener: true });
    await serve({ echo: (input) => input });
    holder.signal("SIGTERM");
    expect(await holder.exited).toMatchObject({ code: 7 });
    expect(holder.stdout()).toContain("left on sigterm\ncleaned up with a call\n");
  });

  test("with drainOnSigterm false dies as any program does", async () => {
    const { holder } = await withHolder({ drainOnSigterm: false });
    holder.signal("SIGTERM");
    expect(await holder.exited).toMatchObject({ signal: "SIGTERM" });
  });
});

test("SIGKILL of an agent ends each of its tasks as its delivery says", async () => {
  const { serve, holder, hold } = await withHolder();
  const handles = await Promise.all(
    ["at_least_once", "at_most_once", "exactly_once"].map((delivery) => hold({ delivery })),
  );
  await serve({ hold: () => "again" });
  holder.signal("SIGKILL");
  const endings = await Promise.all(handles.map((handle) => handle.result().catch(({ reason }) => reason)));
  expect(endings).toEqual(["again", "AGENT_LOST", "OUTCOME_UNKNOWN"]);
});

test.each([
  ["at_least_once", { state: "succeeded", output: 2, attempts: [{ outcome: "lost" }, { outcome: "succeeded" }] }],
  ["exactly_once", { state: "failed", error: { reason: "OUTCOME_UNKNOWN" }, attempts: [{ outcome: "lost" }] }],
])(
  "a handler that blocks the event loop for twice the lease loses its %s attempt, and the agent lives on",
  async (delivery, ending) => {
    const { caller, holder, id } = await withHolder();
    const path = join(tempFolder(), "unblock");
    const handle = await caller.submit("block", path, { delivery });
    await holder.waitFor(/^blocking/m);
    await sleep(2 * leaseMs);
    await expect.poll(() => attemptOutcomes(handle)).toEqual(["lost"]);
    writeFileSync(path, "");

    // By then the first attempt's result, a 1, has come and been refused.
    expect(await (await caller.submit("block", path, { instance: id })).result()).toBe(1);
    await expect.poll(() => handle.get()).toMatchObject(ending);
    expect(await liveInstances(caller, "holder")).toEqual([id]);
  },
);
