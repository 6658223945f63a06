import { setTimeout as sleep } from "node:timers/promises";
import { awaitStartFeature } from "@agent-reach/protocol";
import { RetryAfterError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { bareClient, cardOf } from "../support/bare-stubs.ts";
import { attemptOutcomes, proxyTo, resultsOf, upTo } from "../support/fault-scenes.ts";
import { aborted, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters({ heartbeatMs: 250, reconnectGraceMs: 1_000 });
const confirmedModes = ["at_most_once", "exactly_once"];
const forEver = () => new Promise(() => {});

/** An agent behind a proxy, whose closing is that agent's death as far as the mesh can tell. */
async function serveBehindProxy({ mesh, join }, capabilities) {
  const proxy = await proxyTo(mesh.urls[1]);
  const host = await join({ url: proxy.url });
  await host.serve({ name: "worker", capabilities, onError: () => {} });
  return proxy;
}

describe.each(confirmedModes)("under %s", (delivery) => {
  test("a handler starts only when it hears that its accept is committed, on whichever stream", async () => {
    const parts = await scene();
    let starts = 0;
    const proxy = await serveBehindProxy(parts, { work: () => ++starts });
    // A fence is the only long number that an agent sends.
    const accepted = proxy.freezeAt(/\d{16}/);
    const handle = await parts.caller.submit("work", null, { delivery });
    await accepted;
    await untilState(handle, "running");
    expect(starts).toBe(0);
    proxy.cut();
    expect(await handle.result()).toBe(1);
    expect(await attemptOutcomes(handle)).toEqual(["succeeded"]);
  });

  test("a task whose agent dies before it accepts goes to another, and spends nothing", async () => {
    const { mesh, namespace, caller, serve } = await scene();
    const proxy = await proxyTo(mesh.urls[1]);
    const hello = { features: [awaitStartFeature] };
    const doomed = await bareClient(proxy.url, { namespace }).attach(cardOf("doomed", "work"), { hello });
    const handle = await caller.submit("work", null, { delivery, maxAttempts: 1 });
    expect(await doomed.assignmentOf(handle.id)).toMatchObject({ awaitStart: true, runsOnce: true });
    await proxy.close();
    await serve({ work: () => "done" });
    expect(await handle.result()).toBe("done");
  });

  test("a bare agent that starts at once is sent the task only after the accept is committed for it", async () => {
    const { mesh, namespace, caller, serve } = await scene();
    const proxy = await proxyTo(mesh.urls[1]);
    const bare = await bareClient(proxy.url, { namespace }).attach(cardOf("bare", "work"));
    const [answered, cutOff] = await caller.submitMany([{ capability: "work" }, { capability: "work" }], { delivery });
    bare.answer(await bare.assignmentOf(answered.id), "1");
    expect(await answered.result()).toBe(1);

    expect(await bare.assignmentOf(cutOff.id)).toMatchObject({ awaitStart: false });
    expect((await cutOff.get()).state).toBe("running");
    await proxy.close();
    await serve({ work: () => "again" });
    await failureOf(cutOff.result());
    expect(await attemptOutcomes(cutOff)).toEqual(["lost"]);
  });
});

describe.each([
  ["at_least_once", false, { throws: "again", "times out": "again", "is lost": "again", "is released": "again" }],
  ["exactly_once", true, { throws: "again", "times out": "again", "is lost": "again", "is released": "again" }],
  [
    "exactly_once",
    false,
    { throws: "again", "times out": "OUTCOME_UNKNOWN", "is lost": "OUTCOME_UNKNOWN", "is released": "OUTCOME_UNKNOWN" },
  ],
  [
    "at_most_once",
    true,
    { throws: "HANDLER_FAILED", "times out": "TIMED_OUT", "is lost": "AGENT_LOST", "is released": "AGENT_LOST" },
  ],
])("under %s, with idempotent %s", (delivery, idempotent, endings) => {
  test.each(Object.entries(endings))("an attempt that %s gives: %s", async (mishap, ending) => {
    const parts = await scene();
    const requestIds = [];
    const started = gate();
    async function handler(_, task) {
      if (requestIds.push(task.requestId) > 1) return "again";
      started.open();
      if (mishap === "throws") throw new Error("no");
      return aborted(task.signal);
    }
    const capabilities = { work: { idempotent, handler } };
    const first = await (mishap === "is lost" ? serveBehindProxy(parts, capabilities) : parts.serve(capabilities));
    const timeoutMs = mishap === "times out" ? 1_000 : undefined;
    const handle = await parts.caller.submit("work", null, { delivery, timeoutMs });
    await started.opened;
    if (mishap.startsWith("is")) {
      await first.close({ timeoutMs: 0 });
      await parts.serve(capabilities);
    }
    expect(await handle.result().catch(({ reason }) => reason)).toBe(ending);
    const task = await handle.get();
    expect(requestIds).toEqual(Array(ending === "again" ? 2 : 1).fill(task.requestId));
    expect(task).toMatchObject({ delivery, ...(ending === "OUTCOME_UNKNOWN" && { state: "failed" }) });
  });
});

describe("task.decline", () => {
  test("stops the handler and sends the task to another instance, spending no attempt", async () => {
    const { caller, serve } = await scene();
    const calls = [];
    await serve({
      work(_, task) {
        calls.push("asked");
        task.decline("no GPU here");
        calls.push("went on");
      },
    });
    const handle = await caller.submit("work", null, { maxAttempts: 1 });
    await expect.poll(() => attemptOutcomes(handle)).toEqual(["declined"]);
    await serve({ work: () => "done" });
    expect(await handle.result()).toBe("done");
    expect(calls).toEqual(["asked"]);
    expect((await handle.get()).attempts[0].error.message).toContain("no GPU here");
  });

  test("ends an at_most_once task, even if the handler catches it", async () => {
    const { caller, serve } = await scene();
    await serve({
      work: (_, { decline }) =>
        Promise.resolve("busy")
          .then(decline)
          .catch(() => "caught"),
    });
    const error = await failureOf(caller.call("work", null, { delivery: "at_most_once" }));
    expect(error).toMatchObject({ reason: "REJECTED", message: expect.stringContaining("busy") });
  });
});

test("a RetryAfterError holds the task for that long, and spends no attempt", async () => {
  const { caller, serve } = await scene();
  let runs = 0;
  await serve({
    work(afterMs) {
      if (++runs !== 3) throw new RetryAfterError({ afterMs, message: "429 from the provider" });
      return "done";
    },
  });
  const handle = await caller.submit("work", 200, { maxAttempts: 1 });
  expect(await handle.result()).toBe("done");
  const { attempts } = await handle.get();
  expect(attempts.map(({ outcome }) => outcome)).toEqual(["deferred", "deferred", "succeeded"]);
  for (const n of [1, 2]) expect(attempts[n].startedAt - attempts[n - 1].endedAt).toBeGreaterThanOrEqual(190);

  const held = await caller.submit("work", 3_600_000);
  await expect.poll(() => attemptOutcomes(held)).toEqual(["deferred"]);
  expect((await held.get()).waitingFor.until - Date.now()).toBeGreaterThan(3_000_000);
});

test("usage adds up within an attempt and over attempts, and a new stream does not count it twice", async () => {
  const parts = await scene();
  const resumed = gate();
  const proxy = await serveBehindProxy(parts, {
    async work(_, { usage, attempt, progress }) {
      usage({ inputTokens: 100, cost: 0.25 });
      if (attempt === 1) throw new Error("no");
      progress("reported");
      await resumed.opened;
      usage({ inputTokens: 1, outputTokens: 20 });
    },
  });
  const handle = await parts.caller.submit("work");
  for await (const { type } of handle.watch()) if (type === "progress") break;
  proxy.cut();
  resumed.open();
  await handle.result();
  expect(await handle.get()).toMatchObject({
    usage: { inputTokens: 201, outputTokens: 20, cost: 0.5 },
    attempts: [{ usage: { inputTokens: 100, outputTokens: 0 } }, { usage: { inputTokens: 101, outputTokens: 20 } }],
  });
});

describe("a handler that outlasts its attempt", () => {
  test("keeps its slot, so that retries never run more at once than a slow agent's concurrency", async () => {
    const { caller, serve } = await scene();
    const counts = { now: 0, most: 0, runs: 0 };
    async function slow(_, task) {
      counts.runs++;
      counts.most = Math.max(counts.most, ++counts.now);
      await aborted(task.signal);
      await sleep(200);
      counts.now--;
    }
    await serve({ slow }, { concurrency: 2, onError: () => {} });
    const items = upTo(4).map(() => ({ capability: "slow" }));
    const handles = await caller.submitMany(items, { timeoutMs: 100, maxAttempts: 3 });
    for (const handle of handles) expect((await failureOf(handle.result())).reason).toBe("TIMED_OUT");
    expect(counts.most).toBe(2);
    expect(counts.runs).toBeGreaterThan(4);
  });

  test("is reported when such handlers fill every slot; work goes elsewhere, and comes back when one stops", async () => {
    const { caller, serve } = await scene();
    const [troubles, unstuck] = [[], gate()];
    const capabilities = { stuck: () => unstuck.opened, who: () => "first" };
    const agent = await serve(capabilities, { concurrency: 1, onError: ({ message }) => troubles.push(message) });
    const stuck = await caller.submit("stuck");
    await untilState(stuck, "running");
    const pinned = await caller.submit("who", null, { instance: agent.id, delivery: "at_most_once" });
    await stuck.cancel();
    await expect.poll(() => troubles).toEqual([expect.stringContaining("task.signal")]);

    await serve({ who: () => "second" });
    expect(await Promise.all(upTo(3).map(() => caller.call("who")))).toEqual(["second", "second", "second"]);
    await untilState(pinned, "queued");
    unstuck.open();
    expect(await pinned.result()).toBe("first");
  });
});

describe("a drain", () => {
  async function family(options, idempotent = false) {
    const { caller, serve } = await scene();
    const [runs, childMayEnd] = [[], gate()];
    await serve({ child: () => runs.push("child") && childMayEnd.opened.then(() => "grown") }, { name: "nursery" });
    const serveParent = (name) => {
      const handler = (_, task) => runs.push(name) && task.call("child");
      return serve({ parent: { idempotent, handler } });
    };
    const first = await serveParent("first");
    const handle = await caller.submit("parent", null, { maxAttempts: 1, ...options });
    await untilState(handle, "suspended");
    await serveParent("second");
    return { first, handle, runs, childMayEnd };
  }

  test.each([
    ["at_least_once", false],
    ["exactly_once", true],
  ])("parks a suspended %s handler, which runs again elsewhere when its child ends", async (delivery, idempotent) => {
    const { first, handle, runs, childMayEnd } = await family({ delivery }, idempotent);
    await first.close({ timeoutMs: 3_600_000 });
    expect(await handle.get()).toMatchObject({ state: "waiting", attempts: [{ outcome: "parked" }] });
    childMayEnd.open();
    expect(await handle.result()).toBe("grown");
    expect(runs).toEqual(["first", "child", "second"]);
  });

  test.each(confirmedModes)("waits for a suspended %s handler, which must not start twice", async (delivery) => {
    const { first, handle, runs, childMayEnd } = await family({ delivery });
    const closed = first.close();
    expect((await handle.get()).state).toBe("suspended");
    childMayEnd.open();
    expect(await handle.result()).toBe("grown");
    await closed;
    expect([runs, await first.closed]).toEqual([["first", "child"], "closed"]);
  });

  test("parks a handler that calls its own instance after the drain began, where it would wait in vain", async () => {
    const { caller, serve } = await scene();
    const [started, draining] = [gate(), gate()];
    async function parent(_, task) {
      started.open();
      await draining.opened;
      return resultsOf([await task.submit("child", 1), await task.submit("child", 2)]);
    }
    const first = await serve({ parent, child: forEver });
    const handle = await caller.submit("parent");
    await started.opened;
    const closed = first.close({ timeoutMs: 3_600_000 });
    await expect.poll(() => caller.agents({ status: "draining" })).toHaveLength(1);
    draining.open();
    await closed;
    await serve({ parent, child: (n) => n });
    expect(await handle.result()).toEqual([1, 2]);
    expect((await caller.tasks({ capability: "child" })).tasks).toHaveLength(2);
  });
});
