import { setTimeout } from "node:timers/promises";
import { RetryAfterError } from "agent-reach";
import { expect, test } from "vitest";
import { resultsOf, upTo } from "../support/fault-scenes.ts";
import { configure, makeKnown, mostWithin, overlapCounter, serveOnBoth, startTimes } from "../support/flow-scenes.ts";
import { aborted, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters();
const many = (client, count, capability, options = {}) =>
  client.submitMany(
    upTo(count).map(() => ({ capability })),
    options,
  );

/** Shows that a task is held back, and not just slow: later work for the same instances has been through them. */
async function expectHeld({ caller, host }, handle) {
  for (const client of [caller, host, caller]) await client.call("probe");
  expect((await handle.get()).state).toBe("queued");
}

test("a concurrency limit holds across routers, and every kind of ending gives its place back", async () => {
  const scene = await setUp();
  const { caller, host } = scene;
  await configure(scene, { capability: "work", concurrency: 3 });
  const overlap = overlapCounter();
  const full = gate();
  const count = overlap.counting(async () => {
    if (overlap.now === 3) full.open();
    await full.opened;
    await setTimeout(2);
  });
  const endings = { fail: () => Promise.reject(new Error("no")), hang: (task) => aborted(task.signal) };
  await serveOnBoth(scene, { work: (ending, task) => (ending ? endings[ending](task) : count()) });

  const canceled = await caller.submit("work", "hang");
  await untilState(canceled, "running");
  await canceled.cancel();
  await failureOf(caller.call("work", "fail"));
  await failureOf(caller.call("work", "hang", { timeoutMs: 20, maxAttempts: 2 }));
  await resultsOf([...(await many(caller, 40, "work")), ...(await many(host, 40, "work"))]);
  expect(overlap.most).toBe(3);
});

test("a suspended handler keeps its place, and raising the limit lets waiting work go", async () => {
  const scene = await setUp();
  await configure(scene, { capability: "work", concurrency: 1 });
  const child = gate();
  await serveOnBoth(scene, {
    work: (waits, task) => waits && task.call("child"),
    child: () => child.opened,
    probe() {},
  });
  const first = await scene.caller.submit("work", true);
  await untilState(first, "suspended");
  const second = await scene.host.submit("work", false);
  await expectHeld(scene, second);

  await configure(scene, { capability: "work", concurrency: 2 });
  await second.result();
  child.open();
  await first.result();
});

test("a Limit on requests is shared by its capabilities, which take turns", async () => {
  const scene = await setUp();
  const policies = ["a", "b"].map((capability) => ({ capability, limits: ["provider"] }));
  await configure(scene, { name: "provider", requests: "4/100ms" }, ...policies);
  await makeKnown(scene, "a", "b");
  const [a, b] = [await many(scene.caller, 24, "a"), await many(scene.host, 24, "b")];
  await serveOnBoth(scene, { a() {}, b() {} });
  await resultsOf([...a, ...b]);

  expect(mostWithin(await startTimes([...a, ...b]), 100)).toBeLessThanOrEqual(4);
  const [ofA, ofB] = await Promise.all([a, b].map(startTimes));
  expect(Math.max(ofA[0], ofB[0])).toBeLessThan(Math.min(ofA.at(-1), ofB.at(-1)));
});

test.for([
  { measure: "tokens", rate: "1000/h", usage: { inputTokens: 400, outputTokens: 300 } },
  { measure: "cost", rate: "0.1/h", usage: { cost: 0.07 } },
])(
  "a Limit on $measure is charged while handlers run, and holds every capability that shares it",
  async ({ measure, rate, usage }) => {
    const scene = await setUp();
    const { caller } = scene;
    const policies = ["a", "b"].map((capability) => ({ capability, limits: ["provider"] }));
    await configure(scene, { name: "provider", [measure]: rate }, ...policies);
    const a = (goesOn, task) => {
      task.usage(usage);
      return goesOn && aborted(task.signal);
    };
    await serveOnBoth(scene, { a, b() {}, probe() {} });
    await caller.call("a", false);
    await caller.call("b");
    const running = await caller.submit("a", true);
    await expect.poll(async () => (await running.get()).usage).toMatchObject(usage);

    await expectHeld(scene, await caller.submit("b"));
  },
);

test("a bucket that has overflowed lets work go again once the excess has drained", async () => {
  const scene = await setUp();
  await configure(scene, { name: "provider", tokens: "1000/s" }, { capability: "work", limits: ["provider"] });
  await scene.serve({ work: (inputTokens, task) => task.usage({ inputTokens }) });
  const first = await scene.caller.submit("work", 1500);
  await first.result();
  const second = await scene.caller.submit("work", 0);
  await second.result();
  const [before, after] = await startTimes([first, second]);
  expect(after - before).toBeGreaterThanOrEqual(500);
});

test("raising a Limit lets work go that its debt was holding", async () => {
  const scene = await setUp();
  const policy = { capability: "work", limits: ["provider"] };
  await configure(scene, { name: "provider", tokens: "10/h" }, policy);
  await serveOnBoth(scene, { work: (inputTokens, task) => task.usage({ inputTokens }), probe() {} });
  await scene.caller.call("work", 1000);
  const held = await scene.caller.submit("work", 0);
  await expectHeld(scene, held);

  await configure(scene, { name: "provider", tokens: "1000000/h" }, policy);
  await untilState(held, "succeeded");
});

test("RetryAfterError holds the whole Limit for its time", async () => {
  const scene = await setUp();
  const policies = ["a", "b"].map((capability) => ({ capability, limits: ["provider"] }));
  await configure(scene, { name: "provider", requests: "1000/s" }, ...policies);
  await serveOnBoth(scene, { a: () => Promise.reject(new RetryAfterError({ afterMs: 600_000 })), b() {}, probe() {} });
  await untilState(await scene.caller.submit("a"), "waiting");
  await expectHeld(scene, await scene.host.submit("b"));
});

test("each priority has its own queue bound, which frees up as tasks end", async () => {
  const scene = await setUp();
  const { caller, host } = scene;
  await configure(scene, { capability: "work", queueLimit: { low: 3, high: 5 } });
  await makeKnown(scene, "work");
  const storedOf = async (priority) => {
    const results = (await Promise.all([caller, host].map((client) => many(client, 10, "work", { priority })))).flat();
    for (const refused of results.filter(({ id }) => !id)) {
      expect(refused).toMatchObject({ reason: "QUEUE_FULL", message: expect.stringContaining("queueLimit") });
    }
    return results.filter(({ id }) => id);
  };
  const [low, normal, high] = await Promise.all(["low", "normal", "high"].map(storedOf));
  expect([low.length, normal.length, high.length]).toEqual([3, 20, 5]);
  await low[0].cancel();
  expect(await storedOf("low")).toHaveLength(1);
});

test("a policy's defaults yield to the caller, what it enforces does not, and attempts go by priority", async () => {
  const scene = await setUp();
  const policy = { priority: "low", maxAttempts: { low: 1, high: 3 }, enforce: { delivery: "exactly_once" } };
  await configure(scene, { capability: "work", ...policy });
  await scene.serve({ work: () => Promise.reject(new Error("no")) }, { onError() {} });
  const outcomeWith = async (options) => {
    const handle = await scene.caller.submit("work", null, options);
    await failureOf(handle.result());
    const { priority, delivery, attempts } = await handle.get();
    return [priority, delivery, attempts.length];
  };
  expect(await outcomeWith({ delivery: "at_most_once" })).toEqual(["low", "exactly_once", 1]);
  expect(await outcomeWith({ priority: "high" })).toEqual(["high", "exactly_once", 3]);
  expect(await outcomeWith({ priority: "normal" })).toEqual(["normal", "exactly_once", 4]);
  expect(await outcomeWith({ maxAttempts: 2 })).toEqual(["low", "exactly_once", 2]);
});
