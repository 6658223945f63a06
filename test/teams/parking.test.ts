// Handlers that wait for long: when they are parked, what they hold meanwhile, and how they come back.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { childId } from "@agent-reach/protocol";
import { PermanentError } from "agent-reach";
import { describe, expect, onTestFinished, test } from "vitest";
import { bareClient, cardOf, taskSpec } from "../support/bare-stubs.ts";
import { attemptOutcomes, resultsOf, untilArchived, upTo } from "../support/fault-scenes.ts";
import { configure } from "../support/flow-scenes.ts";
import { spawnProcess } from "../support/processes.ts";
import { aborted, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const day = 86_400_000;
const ownId = (_, task) => task.id;

/** `held` is a capability whose task, with the input `name`, ends once the test has called `release(name)`. */
function useScene(limits) {
  const setUp = useTwoRouters({ backoffMs: 1, ...limits });
  return async () => {
    const parts = await setUp();
    const gates = new Map();
    const gateOf = (name) => gates.get(name) ?? gates.set(name, gate()).get(name);
    const ran = [];
    async function held(name) {
      ran.push(name);
      await gateOf(name).opened;
      if (name === "broken") throw new PermanentError("it is broken", { code: "BROKEN" });
      return name;
    }
    await parts.caller.serve({ name: "helper", concurrency: 100, capabilities: { held, ownId } });
    return { ...parts, ran, release: (name) => gateOf(name).open() };
  };
}

/** Waits until its attempt of that number, or a later one, has been parked. */
async function untilParked(handle, number = 1) {
  async function parked() {
    const { state, attempts } = await handle.get();
    return state === "waiting" && attempts.at(-1)?.outcome === "parked" && attempts.at(-1).number >= number;
  }
  await expect.poll(parked).toBe(true);
}

describe("after the suspended time", () => {
  const scene = useScene({ parkAfterMs: 100, noAgentMs: 100, idRetentionMs: 50, idempotencyRetentionMs: 50 });

  test("a handler is parked, holds no slot, place or memory, and spends no attempt", async () => {
    const parts = await scene();
    const { caller, serve, release, ran } = parts;
    await configure(parts, { capability: "job", concurrency: 1 });
    const kept = [];
    const reasons = [];
    async function job(name, { call, signal }) {
      const ballast = {};
      kept.push(new WeakRef(ballast));
      aborted(signal).then(({ code, message }) => reasons.push({ code, message }));
      return [await call("held", name), ballast];
    }
    await serve({ job, quick: () => "served" }, { concurrency: 1 });
    const handles = await Promise.all(upTo(5).map((n) => caller.submit("job", n, { maxAttempts: 1 })));
    for (const handle of handles) await untilParked(handle);
    expect(reasons).toEqual(Array(5).fill({ code: "PARKED", message: expect.stringContaining("waited for 100 ms") }));
    setFlagsFromString("--expose-gc");
    runInNewContext("gc")();
    expect(kept.map((one) => one.deref())).toEqual(Array(5).fill(undefined));
    expect(await caller.call("quick")).toBe("served");
    upTo(5).forEach(release);
    expect(await resultsOf(handles)).toEqual(upTo(5).map((n) => [n, {}]));
    expect(ran.toSorted()).toEqual(upTo(5));
  });

  test("a call outwaits a deploy, and goes on in the newer version with no step run again", async () => {
    const { caller, serve, release } = await scene();
    const made = [];
    let id: string;
    const deploy = (version) =>
      serve(
        {
          async job(_, task) {
            id = task.id;
            const before = await task.step("before", () => made.push(version) && version);
            return [before, await task.call("held", "a"), await task.step("after", () => version)];
          },
        },
        { version },
      );
    const old = await deploy("1.0.0");
    const output = caller.call("job");
    await expect.poll(() => id).toBeDefined();
    await untilParked(caller.task(id));
    await old.close();
    // A later call is given up for want of an agent, and the parked one is not.
    expect((await failureOf(caller.call("job"))).reason).toBe("NO_AGENT");
    await deploy("2.0.0");
    release("a");
    expect(await output).toEqual(["1.0.0", "a", "2.0.0"]);
    expect(made).toEqual(["1.0.0"]);
  });

  test("a task that must not start twice stays in memory", async () => {
    const { caller, serve, release } = await scene();
    const handler = (_, { call }) => call("held", "a");
    await serve({ job: handler, safe: { handler, idempotent: true } });
    const kept = await Promise.all(
      ["at_most_once", "exactly_once"].map((delivery) => caller.submit("job", null, { delivery })),
    );
    for (const handle of kept) await untilState(handle, "suspended");
    const later = await caller.submit("safe", null, { delivery: "exactly_once" });
    await untilParked(later);
    release("a");
    expect(await resultsOf([...kept, later])).toEqual(["a", "a", "a"]);
    for (const handle of kept) expect(await attemptOutcomes(handle)).toEqual(["succeeded"]);
  });

  test("parallel calls are rejoined in any order, and a failed child replays its failure", async () => {
    const { caller, serve, release, ran } = await scene();
    const names = ["a", "broken", "b"];
    async function job(_, { call, attempt }) {
      const order = attempt % 2 ? names : names.toReversed();
      const branch = (name) => call("held", name).catch(({ code, taskId }) => ({ code, taskId }));
      return Object.fromEntries(await Promise.all(order.map(async (name) => [name, await branch(name)])));
    }
    await serve({ job });
    const handle = await caller.submit("job", null, { maxAttempts: 1 });
    for (const [index, name] of names.entries()) {
      await untilParked(handle, index + 1);
      release(name);
    }
    expect(await handle.result()).toEqual({ a: "a", b: "b", broken: { code: "BROKEN", taskId: expect.any(String) } });
    expect(ran.toSorted()).toEqual(names.toSorted());
  });

  test("a branch that nothing awaits yet does not end the process, and a rejection of the program's own still does", async () => {
    const { caller, mesh, namespace, release } = await scene();
    const program = `
      import { connect } from "agent-reach";
      const mesh = await connect(${JSON.stringify({ url: mesh.urls[0], namespace })});
      async function job(_, task) {
        const branch = async (name) => task.call("held", name);
        const wrapped = (name) => branch(name).catch((cause) => Promise.reject(new Error("wrapped", { cause })));
        const [a, b, c] = [branch("a"), branch("b"), wrapped("c")];
        return [await a, await b, await c];
      }
      await mesh.serve({ name: "own", capabilities: { job, bug: () => void Promise.reject(new Error("its own bug")) } });
      console.log("ready");`;
    const agent = spawnProcess(process.execPath, ["--input-type=module", "--eval", program]);
    await agent.waitFor(/ready/);
    const handle = await caller.submit("job");
    await untilParked(handle);
    for (const name of "abc") release(name);
    expect(await Promise.race([handle.result(), agent.exited])).toEqual(["a", "b", "c"]);
    await caller.submit("bug");
    expect(await agent.exited).toMatchObject({ code: 1 });
    expect(agent.stderr()).toContain("its own bug");
  });

  test("a race is woken by either side, and a recorded winner stands when the other side has ended too", async () => {
    const { caller, serve, release } = await scene();
    const winners = [];
    async function job(_, { call, step, recall }) {
      async function race() {
        const first = await Promise.race([call("held", "slow", { key: "slow" }), call("held", "fast")]);
        return step("winner", () => first);
      }
      winners.push((await recall("winner")) ?? (await race()));
      await call("held", "last");
    }
    await serve({ job });
    const handle = await caller.submit("job");
    await untilParked(handle);
    release("fast");
    await expect.poll(() => winners).not.toEqual([]);
    await untilParked(handle, 2);
    release("slow");
    await caller.task(childId(handle.id, "slow")).result();
    release("last");
    await handle.result();
    expect(winners.length).toBeGreaterThan(1);
    expect(new Set(winners)).toEqual(new Set(["fast"]));
  });

  test("a key that comes back with other input is a conflict, and is not retried", async () => {
    const { caller, serve, release } = await scene();
    await serve({ job: (_, { call, attempt }) => call("held", attempt, { key: "k" }) });
    const handle = await caller.submit("job");
    await untilParked(handle);
    release(1);
    const { cause } = await failureOf(handle.result());
    expect(cause).toMatchObject({ reason: "IDEMPOTENCY_CONFLICT", message: expect.stringContaining("other input") });
    expect(await attemptOutcomes(handle)).toEqual(["parked", "failed"]);
  });

  test("steps and children are still there when tasks that ended later have left the store", async () => {
    const { mesh, namespace, caller, serve, release, ran } = await scene();
    const gave = [];
    let runs = 0;
    release("paid");
    const outside = await caller.submit("ownId");
    async function job(_, { step, call }) {
      gave.push([
        await step("a", () => ++runs),
        await call("held", "paid", { idempotencyKey: "once" }),
        await caller.task(outside.id).result(),
      ]);
      await call("held", "last");
    }
    await serve({ job });
    const handle = await caller.submit("job");
    await expect.poll(() => ran).toContain("last");
    await untilParked(handle);
    const later = await caller.submit("ownId", 1, { idempotencyKey: "later" });
    await untilArchived(mesh, namespace, [outside.id, later.id]);
    await expect.poll(async () => (await caller.submit("ownId", 1, { idempotencyKey: "later" })).duplicate).toBe(false);
    release("last");
    await handle.result();
    expect(gave.length).toBeGreaterThan(1);
    expect(gave).toEqual(gave.map(() => [1, "paid", outside.id]));
    expect(ran).toEqual(["paid", "last"]);
  });

  test("a child whose idempotency key was another task's is rejoined after that key is forgotten", async () => {
    const { caller, serve, release, ran } = await scene();
    const once = { idempotencyKey: "once" };
    const first = await caller.submit("held", "paid", once);
    await serve({ job: async (_, { call }) => [await call("held", "paid", once), await call("held", "last")] });
    const handle = await caller.submit("job");
    await untilParked(handle);
    release("paid");
    await first.result();
    await expect.poll(() => ran).toContain("last");
    await untilParked(handle, 2);
    // Other input conflicts for as long as the key is remembered, and then takes it over.
    await expect.poll(() => caller.submit("held", "other", once).catch(() => undefined)).toBeDefined();
    release("last");
    expect(await handle.result()).toEqual(["paid", "last"]);
    expect(ran.filter((name) => name === "paid")).toHaveLength(1);
  });

  test("a sleep past the reach of a timer goes on, and is canceled with its task, which kept its ordering key", async () => {
    const { caller, serve } = await scene();
    const warnings = [];
    const note = ({ name }) => warnings.push(name);
    process.on("warning", note);
    onTestFinished(() => void process.off("warning", note));
    await serve({ job: (_, { sleep }) => sleep(60 * day, { key: "s" }) });
    const handle = await caller.submit("job", null, { orderingKey: "k", totalTimeoutMs: 90 * day });
    const next = await caller.submit("ownId", null, { orderingKey: "k" });
    await untilParked(handle);
    await caller.call("ownId", null, { delayMs: 100 });
    const sleep = caller.task(childId(handle.id, "s"));
    const { createdAt, waitingFor } = await sleep.get();
    expect(waitingFor).toMatchObject({ reason: "sleep", until: new Date(+createdAt + 60 * day) });
    expect((await next.get()).waitingFor.reason).toBe("order");
    await handle.cancel();
    expect((await failureOf(sleep.result())).reason).toBe("CANCELED");
    await next.result();
    expect(warnings).not.toContain("TimeoutOverflowWarning");
  });
});

describe("before the suspended time", () => {
  const maxSuspended = 3;
  const scene = useScene({ parkAfterMs: day, maxSuspended });
  const job = (name, { call }) => call("held", name);

  async function suspendInTurn(caller, count, options = {}) {
    const handles = [];
    for (const n of upTo(count)) {
      handles.push(await caller.submit("job", n, options));
      await untilState(handles[n], "suspended");
    }
    return handles;
  }

  test("a drain parks at once, and the task wakes on another instance", async () => {
    const { caller, serve, release, ran } = await scene();
    const first = await serve({ job }, { drainTimeoutMs: day });
    const [handle] = await suspendInTurn(caller, 1, { maxAttempts: 1 });
    await first.close();
    const second = await serve({ job });
    release(0);
    expect(await handle.result()).toBe(0);
    const { attempts } = await handle.get();
    expect(attempts[0]).toMatchObject({ outcome: "parked", instance: first.id });
    expect(attempts.at(-1)).toMatchObject({ outcome: "succeeded", instance: second.id });
    expect(ran).toEqual([0]);
  });

  const errands = {
    "a submit": (_, task) => task.submit("ownId"),
    "an upload": (_, task) => task.submit("ownId", Buffer.from("bytes")),
    "a write": (host) => host.context.write({ content: "note" }),
    "a notice": (host) => host.publish("news", 1),
    "a read": (host, task) => host.task(task.id).get(),
  };
  test.each(Object.keys(errands))("a drain does not park a handler while a branch of it awaits %s", async (name) => {
    const { caller, host, serve } = await scene();
    const [started, go] = [gate(), gate()];
    let reached = false;
    async function branch(task) {
      await errands[name](host, task);
      reached = !task.signal.aborted;
    }
    async function job(_, task) {
      const child = await task.submit("held", "a");
      started.open();
      await go.opened;
      await Promise.all([child.result(), branch(task)]);
    }
    const agent = await serve({ job });
    const handle = await caller.submit("job");
    await started.opened;
    const closed = agent.close();
    await expect.poll(() => caller.agents({ status: ["draining"] })).toHaveLength(1);
    go.open();
    await closed;
    expect(reached).toBe(true);
    await untilParked(handle);
  });

  test("a task is parked more often than it could be handed back, and its losses still count as they should", async () => {
    const { mesh, namespace, caller } = await scene();
    const client = bareClient(mesh.urls[0], { namespace });
    const card = cardOf("worker", "job");
    let agent = await client.attach(card);
    const handle = await caller.submit("job", null, { maxAttempts: 2 });
    let attempts = 0;
    async function park(times) {
      for (const _ of upTo(times)) {
        const { fence } = await agent.assignmentOf(handle.id, ++attempts);
        agent.send({ results: [{ fence, result: { case: "parked", value: {} } }] });
      }
    }
    async function lose(stepKey) {
      const { fence } = await agent.accept(handle.id, ++attempts);
      await untilState(handle, "running");
      if (stepKey) {
        const step = { id: childId(handle.id, stepKey), key: stepKey, parent: { taskId: handle.id, fence } };
        await client.submit(taskSpec("reach.step", "1", step));
      }
      agent = await client.attach(card, { id: agent.id });
    }
    await lose();
    await park(60);
    await lose("forgives the first loss");
    await park(60);
    await lose();
    expect((await failureOf(handle.result())).reason).toBe("AGENT_LOST");
    const listed = (await handle.get()).attempts;
    expect(listed.filter(({ outcome }) => outcome === "lost").map(({ number }) => number)).toEqual([1, 62, 123]);
    expect(listed.length).toBeLessThan(20);
  });

  test("past the bound of suspended handlers, those that have waited longest are parked", async () => {
    const { caller, serve, release } = await scene();
    await serve({ job }, { concurrency: 1 });
    const handles = await suspendInTurn(caller, maxSuspended + 2);
    await Promise.all([untilParked(handles[0]), untilParked(handles[1])]);
    for (const handle of handles.slice(2)) expect((await handle.get()).state).toBe("suspended");
    upTo(handles.length).forEach(release);
    expect(await resultsOf(handles)).toEqual(upTo(handles.length));
  });

  test("past that bound, a task that must not start twice keeps its slot", async () => {
    const { caller, serve, release } = await scene();
    await serve({ job, quick: () => "served" }, { concurrency: 1 });
    const handles = await suspendInTurn(caller, maxSuspended + 1, { delivery: "at_most_once" });
    const quick = await caller.submit("quick");
    await caller.call("ownId", null, { delayMs: 100 });
    expect((await quick.get()).state).toBe("queued");
    release(0);
    expect(await quick.result()).toBe("served");
    upTo(handles.length).forEach(release);
    expect(await resultsOf(handles)).toEqual(upTo(handles.length));
  });
});
