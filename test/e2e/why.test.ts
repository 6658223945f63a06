// Each cause of a wait, asked of the replica that does not hold the agent.
import { hostname } from "node:os";
import { PermanentError, RetryAfterError } from "agent-reach";
import { describe, expect, onTestFinished, test } from "vitest";
import { bareClient, cardOf } from "../support/bare-stubs.ts";
import { upTo } from "../support/fault-scenes.ts";
import { runReach } from "../support/processes.ts";
import { aborted, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUpMesh = useTwoRouters({ declineMs: 600_000 });
const hour = 3_600_000;
const like = (text: string) => expect.stringContaining(text);
const hang = (_input, { signal }) => aborted(signal);

async function setUp(...documents) {
  const scene = await setUpMesh();
  const files = [{ name: "policies.json", text: JSON.stringify(documents) }];
  if (documents.length > 0) for (const client of [scene.caller, scene.host]) await client.config.apply(files);

  /** Waits for `get` to give this, and checks that `why` agrees and that there is a next step. */
  async function waits(handle, expected) {
    await expect.poll(async () => (await handle.get()).waitingFor).toMatchObject(expected);
    const explanation = await scene.caller.why(handle.id);
    expect(explanation.waitingFor).toMatchObject({ reason: expected.reason, nextStep: expect.stringMatching(/\w/) });
    return explanation;
  }
  async function running(capability: string, input = null, options = {}) {
    const handle = await scene.caller.submit(capability, input, options);
    await untilState(handle, "running");
    return handle;
  }
  const serve = (capabilities, card = {}) => scene.serve(capabilities, { onError() {}, ...card });
  return { ...scene, serve, waits, running };
}

const policy = (capability: string, fields: object) => ({ kind: "Policy", capability, ...fields });
const outline = ({ steps }) => steps.map(({ depth, capability, waitingFor }) => [depth, capability, waitingFor.reason]);

describe("no live agent", () => {
  test("says which part of the selector leaves out which instance", async () => {
    const { caller, serve, waits } = await setUp();
    await serve({ work: () => 1 }, { version: "1.2.0", tags: ["cpu"] });
    const [{ id }] = await caller.agents();
    for (const [options, because, nextStep] of [
      [{ agent: "other" }, "is of another agent", '"agent"'],
      [{ instance: "gone" }, "is another instance", "not attached"],
      [{ agentTags: ["cpu", "gpu"] }, 'lacks the tag "gpu"', '"agentTags"'],
      [{ version: "^2" }, "has version 1.2.0", '"version"'],
    ]) {
      const message = like(`instance ${id} of "worker" ${because}`);
      await waits(await caller.submit("work", null, options), { reason: "agent", message, nextStep: like(nextStep) });
    }
  });

  test("says when one was last seen, and that a newer version's schema refuses the input", async () => {
    const { caller, serve, waits } = await setUp();
    await (await serve({ work: () => 1 })).close();
    const handle = await caller.submit("work", "text");
    await waits(handle, {
      reason: "agent",
      message: expect.stringMatching(/last seen [\d.]+ \w+ ago/),
      nextStep: like("start an agent"),
      place: 1,
    });
    await serve({ work: { version: "2.0.0", input: { type: "number" }, handler: () => 1 } });
    await waits(handle, { reason: "agent", message: like("has version 2.0.0, whose schema refuses the input") });
  });

  test("names an instance that declined the task, and one that drains", async () => {
    const { caller, serve, waits, running } = await setUp();
    const agent = await serve({ picky: (_input, task) => task.decline("no"), hang });
    await waits(await caller.submit("picky"), {
      reason: "agent",
      message: expect.stringMatching('"worker" has declined the task.*declined it: no'),
    });
    const first = await running("hang");
    const closed = agent.close({ timeoutMs: hour });
    await expect.poll(async () => (await caller.agents())[0].status).toBe("draining");
    await waits(await caller.submit("hang"), { reason: "agent", message: like('"worker" is draining') });
    await first.cancel();
    await closed;
  });
});

describe("an instance that is late with its heartbeats", () => {
  const setUpImpatient = useTwoRouters({ heartbeatMs: 100, leaseMs: 600_000, leaseMarginMs: 599_500 });

  test("is named as silent", async () => {
    const { mesh, namespace, caller } = await setUpImpatient();
    const agent = await bareClient(mesh.urls[1], { namespace }).attach(cardOf("bare", "work"));
    agent.answerHeartbeats(false);
    await expect
      .poll(async () => (await (await caller.submit("work")).get()).waitingFor, { interval: 200 })
      .toMatchObject({ reason: "agent", message: like(`instance ${agent.id} has stopped answering`) });
  });
});

describe("all slots busy", () => {
  test("gives the place in the queue, counting higher priorities, and who has the slots", async () => {
    const { caller, serve, waits, running } = await setUp();
    await serve({ hang }, { concurrency: 1 });
    const hog = await running("hang");
    const low = await caller.submit("hang", null, { priority: "low" });
    const [first, second] = [await caller.submit("hang"), await caller.submit("hang")];
    const high = await caller.submit("hang", null, { priority: "high", agent: "worker" });
    await caller.submit("hang", null, { priority: "high", agent: "elsewhere" });
    for (const [index, handle] of [high, first, second, low].entries()) {
      await waits(handle, {
        reason: "slot",
        place: index + 1,
        message: like("the only slot on 1 instance of"),
        taskIds: [hog.id],
      });
    }
    const explanation = await caller.why(low.id);
    expect(explanation.message).toContain("number 4 in the queue, behind 3 of higher priority");
    expect(explanation.blocker.id).toBe(low.id);
    expect(explanation.steps[1]).toMatchObject({ id: hog.id, attempt: { host: hostname() } });
  });

  test("counts handlers that go on after their timeout", async () => {
    const { caller, serve, waits } = await setUp();
    const release = gate();
    onTestFinished(() => release.open());
    await serve({ deaf: () => release.opened }, { concurrency: 1 });
    await failureOf(caller.call("deaf", null, { timeoutMs: 50, maxAttempts: 1 }));
    const message = like("1 of them with handlers that were aborted and have not stopped");
    await waits(await caller.submit("deaf"), { reason: "slot", message, nextStep: like("task.signal") });
  });

  test("a list gives every task its cause, and the first 50 their places", async () => {
    const { caller, serve, running } = await setUp();
    await serve({ hang }, { concurrency: 1 });
    await running("hang");
    await caller.submitMany(upTo(120).map(() => ({ capability: "hang" })));
    const { tasks } = await caller.tasks({ state: "queued", limit: 1000 });
    expect(tasks.map(({ waitingFor }) => waitingFor.reason)).toEqual(Array(120).fill("slot"));
    expect(tasks.map(({ waitingFor }) => waitingFor.place)).toEqual(
      upTo(120).map((n) => (n < 50 ? 120 - n : undefined)),
    );
  });
});

describe("time", () => {
  test("a delay, and a backoff with the error that caused it", async () => {
    const { caller, serve, waits } = await setUp();
    await serve({ fail: () => Promise.reject(new Error("the disk is full")) });
    const until = expect.any(Date);
    await waits(await caller.submit("fail", null, { delayMs: hour }), { reason: "delay", until });
    const failing = await caller.submit("fail", null, { backoffMs: hour });
    await waits(failing, { reason: "backoff", until, message: like("the disk is full") });
  });
});

describe("limits", () => {
  test("a rate limit, and when it next lets a task through", async () => {
    const { caller, serve, waits } = await setUp(policy("work", { rateLimit: "2/h" }));
    await serve({ work: () => 1 });
    await Promise.all([caller.call("work"), caller.call("work")]);
    const message = like('the rateLimit of "work" allows 2 start(s)');
    const { waitingFor } = await waits(await caller.submit("work"), { reason: "rate_limit", message, place: 1 });
    expect(waitingFor.until.getTime() - Date.now()).toBeGreaterThan(hour / 2);
  });

  test("a limit that is not spent is not blamed", async () => {
    const { caller, serve, waits, running } = await setUp(policy("hang", { rateLimit: "2/h", concurrency: 2 }));
    await serve({ hang }, { concurrency: 1 });
    await running("hang");
    await waits((await caller.submitMany(upTo(5).map(() => ({ capability: "hang" })))).at(-1), { reason: "slot" });
  });

  test("a shared Limit whose tokens another capability spent, and one on hold after a 429", async () => {
    const { caller, serve, waits } = await setUp(
      { kind: "Limit", name: "model", tokens: "100/h" },
      policy("spend", { limits: ["model"] }),
      policy("work", { limits: ["model"] }),
      policy("refused", { rateLimit: "100/s" }),
    );
    await serve({
      spend: (_input, task) => task.usage({ inputTokens: 500 }),
      work: () => 1,
      refused: () => Promise.reject(new RetryAfterError({ afterMs: hour })),
    });
    await caller.call("spend");
    await waits(await caller.submit("work"), { reason: "rate_limit", message: like('"model" allows 100 tokens') });
    await waits(await caller.submit("refused"), { reason: "backoff", message: like("tried again later") });
    await waits(await caller.submit("refused"), { reason: "rate_limit", message: like("is on hold") });
  });

  test("a concurrency limit, and who holds its places", async () => {
    const { caller, serve, waits, running } = await setUp(policy("hang", { concurrency: 2 }));
    await serve({ hang });
    const taskIds = [(await running("hang")).id, (await running("hang")).id];
    const explanation = await waits(await caller.submit("hang"), { reason: "concurrency_limit", taskIds });
    expect(explanation.steps.slice(1).map(({ id }) => id)).toEqual(taskIds);
    expect(explanation.deadlock).toBeUndefined();
  });

  test("an open breaker, which the doctor shows too", async () => {
    const { caller, serve, waits } = await setUp(policy("fail", { breaker: { failures: 1, openFor: "1h" } }));
    await serve({ fail: () => Promise.reject(new Error("down")) });
    await failureOf(caller.call("fail", null, { maxAttempts: 1 }));
    await waits(await caller.submit("fail"), { reason: "breaker", until: expect.any(Date), message: like("is open") });
    expect(await caller.doctor()).toContainEqual(
      expect.objectContaining({ level: "warning", check: "breakers", message: like('the breaker of "fail" is open') }),
    );
  });

  test.each([
    [{ everything: true }, "--everything"],
    [{ capability: "my work" }, "--capability 'my work'"],
    [{ agent: "worker" }, "--agent worker"],
  ])("a pause of %o, as soon as another replica has made it", async (target, flags) => {
    const { caller, host, serve } = await setUp();
    await serve({ "my work": () => 1 });
    await host.pause(target);
    const { id } = await caller.submit("my work");
    const nextStep = like(`"reach resume ${flags}"`);
    expect(await caller.why(id)).toMatchObject({ waitingFor: { reason: "paused" }, nextStep });
    expect(await caller.doctor()).toContainEqual(
      expect.objectContaining({ level: "warning", check: "pauses", nextStep }),
    );
  });

  test("a paused trace, and a pause where there is no agent either", async () => {
    const { caller, serve, waits } = await setUp();
    await (await serve({ work: () => 1, other: () => 1 })).close();
    await caller.pause({ capability: "other" });
    await waits(await caller.submit("other"), { reason: "paused", message: like("also, no live agent") });
    const handle = await caller.submit("work");
    await caller.pause({ trace: handle.id });
    await serve({ work: () => 1 });
    await waits(handle, { reason: "paused", nextStep: like(`--trace ${(await handle.get()).traceId}`) });
  });
});

describe("other tasks", () => {
  test("a dependency, the key's head, a shared run and a child are followed to the handler that blocks", async () => {
    const { mesh, namespace, caller, serve, waits } = await setUp(policy("cached", { cache: "1h" }));
    await serve({
      work: () => 1,
      async cached(_input, task) {
        await task.call("work");
        return task.call("leaf");
      },
      leaf(_input, task) {
        task.progress({ page: 1 });
        task.progress({ page: 2 });
        task.emit("a delta");
        return aborted(task.signal);
      },
    });
    const leader = await caller.submit("cached");
    const sharer = await caller.submit("cached", null, { orderingKey: "k" });
    await caller.submit("work", null, { orderingKey: "k" });
    const behind = await caller.submit("work", null, { orderingKey: "k" });
    const dependent = await caller.submit("work", null, { dependsOn: [behind.id] });
    await waits(sharer, { reason: "shared_run", taskIds: [leader.id] });
    await waits(behind, { reason: "order", taskIds: [sharer.id], message: like("2 task(s) are ahead") });
    await waits(dependent, { reason: "dependency", taskIds: [behind.id] });

    const why = () => caller.why(dependent.id);
    await expect.poll(async () => (await why()).blocker.attempt?.progress).toEqual({ page: 2 });
    const explanation = await why();
    expect(outline(explanation)).toEqual([
      [0, "work", "dependency"],
      [1, "work", "order"],
      [2, "cached", "shared_run"],
      [3, "cached", "children"],
      [4, "leaf", "handler"],
    ]);
    const { id, attempt } = explanation.blocker;
    const instance = (await caller.agents())[0].id;
    const lastEventAt = expect.any(Date);
    expect(attempt).toMatchObject({ agent: "worker", instance, host: hostname(), pid: process.pid, lastEventAt });
    await waits(leader, { reason: "children", taskIds: [id] });

    const env = { REACH_URL: mesh.urls[0], REACH_NAMESPACE: namespace };
    const [text, json] = await Promise.all(
      [[], ["--json"]].map((flags) => runReach(["why", dependent.id, ...flags], { env })),
    );
    expect(text.stdout).toMatch(
      new RegExp(`└─ ${id}  leaf .*on host ${hostname()}.*\\{"page":2\\}.*\nNext: .*reach cancel ${id}`, "s"),
    );
    expect(JSON.parse(json.stdout).blocker).toMatchObject({ id, attempt: { progress: { page: 2 } } });
  });

  test("the last progress is found at the end of a long log", async () => {
    const { caller, serve, running } = await setUp();
    const sent = gate();
    await serve({
      async chatty(_input, task) {
        for (const n of upTo(50)) {
          task.progress(n);
          await caller.task(task.id).get();
        }
        sent.open();
        return aborted(task.signal);
      },
    });
    const { id } = await running("chatty");
    await sent.opened;
    await expect.poll(async () => (await caller.why(id)).blocker.attempt.progress).toBe(49);
  });

  test("the one child that hangs is found among 220 that have ended", async () => {
    const { caller, serve } = await setUp();
    const ended = new Set();
    await serve({
      parent: (_input, task) => Promise.all(upTo(221).map((n) => task.call("child", n))),
      child: (n, task) => (n === 150 ? aborted(task.signal) : ended.add(n).size),
    });
    const { id } = await caller.submit("parent");
    await expect.poll(() => ended.size).toBe(220);
    await expect.poll(async () => (await caller.why(id)).steps.length).toBe(2);
    expect(await caller.task((await caller.why(id)).blocker.id).get()).toMatchObject({ input: 150 });
  });

  test("a parked handler is followed to what it awaited", async () => {
    const { caller, serve, waits } = await setUp();
    await serve({ hang }, { name: "leaves" });
    const agent = await serve({ parent: (_input, task) => task.call("hang") });
    const handle = await caller.submit("parent");
    await untilState(handle, "suspended");
    await agent.close();
    const explanation = await waits(handle, { reason: "children", message: like("parked") });
    expect(explanation.blocker.capability).toBe("hang");
  });

  test("a long chain and a wide fan are cut short, and say so", async () => {
    const { caller, serve } = await setUp();
    await (await serve({ work: () => 1 })).close();
    const chain = await caller.submitMany(
      upTo(60).map((n) => ({ capability: "work", key: `${n}`, dependsOn: n > 0 ? [`${n - 1}`] : [] })),
    );
    const deep = await caller.why(chain.at(-1).id);
    expect(deep.steps).toHaveLength(33);
    expect(deep.blocker).toMatchObject({ depth: 32, truncated: true });
    expect(deep.nextStep).toContain(`reach why ${deep.blocker.id}`);

    const many = await caller.submitMany(upTo(210).map(() => ({ capability: "work" })));
    const wide = await caller.why((await caller.submit("work", null, { dependsOn: many.map(({ id }) => id) })).id);
    expect(wide.steps.map(({ truncated }) => truncated)).toEqual([true, false, false, false, false, false]);
    expect(wide.blocker.waitingFor.reason).toBe("agent");
  });

  test("an attempt whose instance has dropped its stream is said to be out of touch", async () => {
    const { mesh, namespace, caller, waits } = await setUp();
    const agent = await bareClient(mesh.urls[1], { namespace }).attach(cardOf("bare", "work"));
    const handle = await caller.submit("work");
    await agent.accept(handle.id);
    await waits(handle, { reason: "handler", message: like("has not finished") });
    // A card with no name ends the stream.
    agent.send({ card: {} });
    await expect.poll(async () => (await handle.get()).waitingFor.message).toContain("out of touch");
  });
});

test("a final task says how it ended, and what to do", async () => {
  const { caller, serve } = await setUp();
  await serve({ work: () => 1, refuse: () => Promise.reject(new PermanentError("no such order")) });
  const [good, bad] = [await caller.submit("work"), await caller.submit("refuse")];
  const dependent = await caller.submit("work", null, { dependsOn: [bad.id] });
  const canceled = await caller.submit("work", null, { delayMs: hour });
  await Promise.allSettled([good.result(), bad.result(), dependent.result(), canceled.cancel()]);
  expect(await Promise.all([good, bad, dependent, canceled].map(({ id }) => caller.why(id)))).toMatchObject([
    { state: "succeeded", message: like('in attempt 1 on "worker"'), nextStep: like("reach task"), blocker: undefined },
    { state: "failed", message: like("HANDLER_FAILED: no such order"), nextStep: like(`reach retry ${bad.id}`) },
    { state: "failed", nextStep: like(`reach why ${bad.id}`), steps: [{ error: { reason: "DEPENDENCY_FAILED" } }] },
    { state: "canceled", message: like('canceled by "tester"') },
  ]);
  expect(await failureOf(caller.why("unknown"))).toMatchObject({ reason: "NOT_FOUND" });
  expect(await failureOf(caller.why("not an id"))).toMatchObject({ reason: "INVALID_ARGUMENT" });
});

test("a handler that has not gone on after its wait ended is not said to wait for more", async () => {
  const { caller, mesh, namespace, serve, waits } = await setUp();
  await serve({ quick: () => null });
  const ended = await caller.submit("quick");
  await ended.result();
  const agent = await bareClient(mesh.urls[1], { namespace }).attach(cardOf("bare", "work"));
  const handle = await caller.submit("work");
  const { fence } = await agent.accept(handle.id);
  agent.send({ suspensions: [{ fence, suspended: true, awaitedTaskIds: [ended.id] }] });
  const { steps } = await waits(handle, { reason: "children", message: like("has not yet gone on") });
  expect(steps).toMatchObject([{ truncated: false }]);
});
