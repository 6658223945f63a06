import { PermanentError, RetryAfterError } from "agent-reach";
import { expect, test } from "vitest";
import { resultsOf, upTo } from "../support/fault-scenes.ts";
import { configure, mostWithin, serveOnBoth, startTimes } from "../support/flow-scenes.ts";
import { aborted, collect, failureOf, gate, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters();
const once = { maxAttempts: 1 };
const quietly = { onError() {} };
const down = () => Promise.reject(new Error("down"));
const reasonOf = async (call) => (await failureOf(call)).reason;

test("failures in a row open it: a call fails at once on any router, and a submit waits", async () => {
  const scene = await setUp();
  const { caller, host } = scene;
  await configure(scene, { capability: "work", breaker: { failures: 3, openFor: "1h" } });
  let runs = 0;
  await scene.serve(
    {
      work: (how, task) => {
        runs++;
        return { ok: () => "ok", down, slow: () => aborted(task.signal) }[how]();
      },
    },
    quietly,
  );
  for (const _ of upTo(2)) await failureOf(caller.call("work", "down", once));
  await caller.call("work", "ok");
  for (const _ of upTo(2)) expect(await reasonOf(caller.call("work", "down", once))).toBe("HANDLER_FAILED");
  expect(await reasonOf(caller.call("work", "slow", { ...once, timeoutMs: 200 }))).toBe("TIMED_OUT");

  const waiting = await caller.submit("work", "ok");
  for (const client of [caller, host]) {
    expect(await failureOf(client.call("work", "ok"))).toMatchObject({ reason: "CIRCUIT_OPEN", retryable: true });
  }
  expect([runs, (await waiting.get()).state]).toEqual([6, "queued"]);
  await configure(scene, { capability: "work" });
  expect(await waiting.result()).toBe("ok");
});

test("permanent errors, declines and RetryAfterError do not open it", async () => {
  const scene = await setUp();
  await configure(scene, { capability: "work", breaker: { failures: 1, openFor: "1h" } });
  function work(how, task) {
    if (how === "permanent") throw new PermanentError("bad input");
    if (how === "429" && task.attempt < 3) throw new RetryAfterError({ afterMs: 1 });
    if (how === "decline" && task.attempt === 1) task.decline("not me");
    return "ok";
  }
  await serveOnBoth(scene, { work });
  for (const _ of upTo(4)) expect(await reasonOf(scene.caller.call("work", "permanent"))).toBe("HANDLER_FAILED");
  for (const how of ["429", "decline", "ok"]) expect(await scene.caller.call("work", how)).toBe("ok");
});

test("an open breaker lets only its trials through, across routers, until one succeeds", async () => {
  const scene = await setUp();
  await configure(scene, { capability: "work", breaker: { failures: 1, openFor: "300ms", trials: 2 } });
  let [healthy, runs] = [false, 0];
  const agents = await serveOnBoth(scene, {
    work: () => {
      runs++;
      return healthy || down();
    },
  });
  for (const { id } of agents) await failureOf(scene.caller.call("work", null, { ...once, instance: id }));
  const handles = await scene.caller.submitMany(upTo(30).map(() => ({ capability: "work", maxAttempts: 100 })));
  await expect.poll(() => runs).toBeGreaterThanOrEqual(7);
  const trials = await startTimes(handles);
  healthy = true;

  await resultsOf(handles);
  expect(mostWithin(trials, 250)).toBeLessThanOrEqual(2);
});

test("one bad instance is taken out alone", async () => {
  const scene = await setUp();
  await configure(scene, { capability: "work", breaker: { failures: 3, openFor: "1h" } });
  let failures = 0;
  await scene.caller.serve({
    name: "bad",
    concurrency: 1,
    capabilities: {
      work: () => {
        failures++;
        return down();
      },
    },
    ...quietly,
  });
  const slow = gate();
  await scene.serve({ work: () => slow.opened }, { concurrency: 1 });
  const calls = Promise.all(upTo(20).map(() => scene.caller.call("work", null, { maxAttempts: 10 })));
  await expect.poll(() => failures).toBe(3);
  expect(await reasonOf(scene.host.call("work", null, { agent: "bad" }))).toBe("CIRCUIT_OPEN");

  slow.open();
  await calls;
  expect(failures).toBe(3);
});

test.for([
  { kind: "another capability", fallback: { capability: "spare" }, capability: "spare", output: "spare 7" },
  { kind: "a fixed output", fallback: { output: { stale: true } }, capability: "work", output: { stale: true } },
])(
  "with $kind as its fallback, new, queued and retried tasks all get that",
  async ({ fallback, capability, output }) => {
    const scene = await setUp();
    const { caller, host } = scene;
    await configure(scene, { capability: "work", breaker: { failures: 1, openFor: "1h", fallback } });
    const failing = gate();
    await scene.serve({ work: () => failing.opened.then(down) }, { concurrency: 1, ...quietly });
    await scene.serve({ spare: (n) => `spare ${n}` }, { name: "spare" });
    const retried = await caller.submit("work", 7, { agent: "worker", idempotencyKey: "k" });
    const items = upTo(300).map(() => ({ capability: "work", input: 7 }));
    const queued = await caller.submitMany(items, { batch: "queued" });
    failing.open();

    expect(await resultsOf([retried, ...queued])).toEqual(Array(301).fill(output));
    expect(await host.call("work", 7)).toEqual(output);
    expect(await retried.get()).toMatchObject({ capability, fallbackFrom: "work" });
    expect((await collect(caller.batch("queued").results()))[0]).toMatchObject({ output, fallbackFrom: "work" });
    expect((await host.submit("work", 7, { idempotencyKey: "k" })).id).toBe(retried.id);
  },
);

test("a task that falls back runs under the delivery that the fallback's policy enforces", async () => {
  const scene = await setUp();
  const breaker = { failures: 1, openFor: "1h", fallback: { capability: "spare" } };
  const enforce = { delivery: "at_most_once" };
  await configure(scene, { capability: "work", breaker }, { capability: "spare", enforce });
  let spareRuns = 0;
  function spare() {
    spareRuns++;
    return down();
  }
  await scene.serve({ work: down, spare }, quietly);
  expect([await reasonOf(scene.caller.call("work")), spareRuns]).toEqual(["HANDLER_FAILED", 1]);
});

test("neither paused work nor an exactly_once task whose attempt was cut short falls back", async () => {
  const scene = await setUp();
  const { caller } = scene;
  await configure(scene, {
    capability: "work",
    breaker: { failures: 1, openFor: "1h", fallback: { output: "fixed" } },
  });
  const handler = (_input, task) => (task.attempt === 1 ? aborted(task.signal) : "ran");
  await scene.serve({ work: { idempotent: true, handler } }, quietly);
  const inDoubt = await caller.submit("work", null, { delivery: "exactly_once", timeoutMs: 500 });
  await expect.poll(async () => (await inDoubt.get()).waitingFor.reason).toBe("breaker");
  expect(await caller.call("work")).toBe("fixed");
  await caller.pause({ capability: "work" });
  const paused = await caller.submit("work");
  expect((await paused.get()).waitingFor.reason).toBe("paused");

  await caller.resume({ capability: "work" });
  expect(await paused.result()).toBe("fixed");
  await configure(scene, { capability: "work" });
  expect(await inDoubt.result()).toBe("ran");
});

test("a call that gives up frees its idempotency key, unless a submit has been given its task", async () => {
  const scene = await setUp();
  const { caller, host } = scene;
  await configure(scene, { capability: "work", breaker: { failures: 1, openFor: "1h" } });
  await scene.serve({ work: (healthy) => healthy || down() }, quietly);
  await failureOf(caller.call("work", false, once));
  expect(await reasonOf(caller.call("work", true, { idempotencyKey: "freed" }))).toBe("CIRCUIT_OPEN");

  await caller.pause({ capability: "work" });
  const call = caller.call("work", true, { idempotencyKey: "shared" });
  await expect.poll(async () => (await caller.tasks({ state: "queued" })).tasks.length).toBe(1);
  const submitted = await host.submit("work", true, { idempotencyKey: "shared" });
  await caller.resume({ capability: "work" });
  // It is failed by the periodic look that would also have failed the first.
  expect(await reasonOf(caller.call("work", true, { delayMs: 300 }))).toBe("CIRCUIT_OPEN");

  await configure(scene, { capability: "work" });
  expect([submitted.duplicate, await submitted.result(), await call]).toEqual([true, true, true]);
  expect(await caller.call("work", true, { idempotencyKey: "freed" })).toBe(true);
});
