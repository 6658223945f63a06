import { PermanentError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { proxyTo } from "../support/fault-scenes.ts";
import { aborted, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters({ reconnectGraceMs: 1_000 });
const outcomesOf = async (handle) => (await handle.get()).attempts.map(({ outcome }) => outcome);
const throwing = (error) => () => {
  throw error;
};

describe("a handler that throws", () => {
  test("is run again, under the same request id, after a backoff that grows", async () => {
    const { caller, serve } = await scene();
    const requestIds = [];
    await serve({
      flaky: (_, task) => {
        requestIds.push(task.requestId);
        if (task.attempt < 3) throw new Error(`miss ${task.attempt}`);
        return task.attempt;
      },
    });
    const handle = await caller.submit("flaky", null, { backoffMs: 200 });
    expect(await handle.result()).toBe(3);
    expect(requestIds).toEqual(Array(3).fill(handle.id));
    const [first, second, third] = (await handle.get()).attempts;
    expect(second).toMatchObject({ outcome: "failed", error: { reason: "HANDLER_FAILED", message: "miss 2" } });
    // Jitter takes off up to a quarter.
    expect(second.startedAt - first.endedAt).toBeGreaterThanOrEqual(140);
    expect(third.startedAt - second.endedAt).toBeGreaterThanOrEqual(290);
  });

  test.each([
    [undefined, 4],
    [2, 2],
  ])("fails its task with the last error when maxAttempts is %s", async (maxAttempts, runs) => {
    const { caller, serve } = await scene();
    await serve({ broken: (_, task) => Promise.reject(new Error(`miss ${task.attempt}`)) });
    const error = await failureOf(caller.call("broken", null, { maxAttempts }));
    expect(error).toMatchObject({ reason: "HANDLER_FAILED", message: expect.stringContaining(`miss ${runs}`) });
    expect(await outcomesOf(caller.task(error.taskId))).toEqual(Array(runs).fill("failed"));
  });

  test("is not run again after a PermanentError, whose code and details reach the caller", async () => {
    const { caller, serve } = await scene();
    await serve({ refuse: throwing(new PermanentError("no such order", { code: "NO_ORDER", details: { id: 7 } })) });
    const error = await failureOf(caller.call("refuse"));
    const expected = { reason: "HANDLER_FAILED", retryable: false, code: "NO_ORDER", details: { id: 7 } };
    expect(error).toMatchObject({ ...expected, message: "no such order" });
    expect(await caller.task(error.taskId).get()).toMatchObject({ state: "failed", error: expected, attempts: [{}] });
  });

  test("has a long message cut", async () => {
    const { caller, serve } = await scene();
    await serve({ wordy: throwing(new PermanentError("长".repeat(2_000_000))) });
    expect((await failureOf(caller.call("wordy"))).message).toMatch(/^长{2000,2730}/);
  });

  test("is not run again once its task is canceled in the backoff", async () => {
    const { caller, serve } = await scene();
    await serve({ broken: throwing(new Error("miss")) });
    const handle = await caller.submit("broken", null, { backoffMs: 30_000 });
    await expect.poll(async () => (await handle.get()).waitingFor?.reason).toBe("backoff");
    expect(await handle.cancel()).toBe("canceled");
    expect(await outcomesOf(handle)).toEqual(["failed"]);
  });
});

test.each([
  ["too large", Buffer.alloc(64 * 1024 * 1024 + 1), "TOO_LARGE"],
  ["a BigInt", 1n, "INVALID_OUTPUT"],
  ["a function", () => {}, "INVALID_OUTPUT"],
])("an output that is %s fails its task for good", async (_, output, reason) => {
  const { caller, serve } = await scene();
  await serve({ bad: () => output });
  const error = await failureOf(caller.call("bad"));
  expect(error).toMatchObject({ reason, retryable: false });
  expect(await outcomesOf(caller.task(error.taskId))).toEqual(["failed"]);
});

test("delayMs holds a task back", async () => {
  const { caller, serve } = await scene();
  await serve({ noop: () => {} });
  const far = await caller.submit("noop", null, { delayMs: 600_000 });
  expect(await far.get()).toMatchObject({ state: "waiting", waitingFor: { reason: "delay", until: expect.any(Date) } });
  const near = await caller.submit("noop", null, { delayMs: 299.5 });
  await near.result();
  const { createdAt, attempts } = await near.get();
  expect(attempts[0].startedAt - createdAt).toBeGreaterThanOrEqual(290);
});

describe("timeouts", () => {
  test("timeoutMs aborts an attempt, whose late result gives way to the next one's", async () => {
    const { caller, serve } = await scene();
    const stopped = gate();
    await serve({
      slow: async (_, task) => {
        if (task.attempt === 1) stopped.open(await aborted(task.signal));
        return task.attempt;
      },
    });
    const handle = await caller.submit("slow", null, { timeoutMs: 1_000 });
    expect((await stopped.opened).reason).toBe("TIMED_OUT");
    expect(await handle.result()).toBe(2);
    expect(await outcomesOf(handle)).toEqual(["timed_out", "succeeded"]);
  });

  test("idleTimeoutMs ends a silent attempt, and not one that reports progress", async () => {
    const { caller, serve } = await scene();
    const finish = gate();
    await serve({
      silent: (_, task) => aborted(task.signal),
      chatty: (_, task) => {
        const timer = setInterval(() => task.progress("working"), 50);
        return finish.opened.finally(() => clearInterval(timer));
      },
    });
    const chatty = await caller.submit("chatty", null, { idleTimeoutMs: 1_500, maxAttempts: 1 });
    await untilState(chatty, "running");
    const error = await failureOf(caller.call("silent", null, { idleTimeoutMs: 2_000, maxAttempts: 1 }));
    finish.open("done");
    expect(error.reason).toBe("TIMED_OUT");
    expect(await chatty.result()).toBe("done");
  });

  test.each([
    ["queued", { agent: "absent" }],
    ["delayed", { delayMs: 600_000 }],
    ["running", {}],
  ])("totalTimeoutMs ends a task that is %s, with no retry", async (_, options) => {
    const { caller, serve } = await scene();
    await serve({ hang: (_, task) => aborted(task.signal) });
    const handle = await caller.submit("hang", null, { ...options, totalTimeoutMs: 200 });
    expect((await failureOf(handle.result())).reason).toBe("TIMED_OUT");
    const { state, attempts } = await handle.get();
    expect(state).toBe("timed_out");
    expect(attempts.length).toBeLessThanOrEqual(1);
  });
});

test("a lost agent's work moves to another, and its handler is aborted when it comes back", async () => {
  const { mesh, caller, join } = await scene();
  const stopped = gate();
  const proxy = await proxyTo(mesh.urls[1]);
  const stranded = await join({ url: proxy.url });
  const capabilities = { work: (_, task) => aborted(task.signal).then(stopped.open) };
  await stranded.serve({ name: "worker", capabilities, onError: () => {} });
  const handle = await caller.submit("work");
  await untilState(handle, "running");
  await caller.serve({ name: "worker", capabilities: { work: () => "moved" } });

  proxy.freeze("new");
  proxy.cut();
  expect(await handle.result().finally(() => proxy.thaw())).toBe("moved");
  expect((await handle.get()).attempts).toMatchObject([{ outcome: "lost", error: { reason: "AGENT_LOST" } }, {}]);
  expect(await stopped.opened).toBeInstanceOf(Error);
});

test("a caller learns where the handler threw, and why", async () => {
  const { caller, serve } = await scene();
  function fetchOrder() {
    throw new Error("fetch failed", { cause: new Error("connection refused") });
  }
  await serve({ fetchOrder });
  const { handlerStack } = await failureOf(caller.call("fetchOrder", null, { maxAttempts: 1 }));
  expect(handlerStack).toMatch(/^Error: fetch failed\n +at fetchOrder .*caused by Error: connection refused/s);
});

test("an output that JSON would silently empty fails its task", async () => {
  const { caller, serve } = await scene();
  await serve({
    map: () => new Map([["a", 1]]),
    async *pieces() {
      yield 1;
    },
  });
  for (const [capability, advice] of Object.entries({ map: "plain data", pieces: "task.emit" })) {
    const error = await failureOf(caller.call(capability));
    expect(error).toMatchObject({ reason: "INVALID_OUTPUT", message: expect.stringContaining(advice) });
  }
});
