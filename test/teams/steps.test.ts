import { randomUUID } from "node:crypto";
import { childId, toPayload } from "@agent-reach/protocol";
import { StepService } from "@agent-reach/protocol/step";
import { connectVerbatim, JsonText } from "@agent-reach/sdk/verbatim";
import { PermanentError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { bareClient, cardOf, taskSpec } from "../support/bare-stubs.ts";
import { attemptOutcomes, untilArchived, upTo } from "../support/fault-scenes.ts";
import { runReach } from "../support/processes.ts";
import { aborted, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters({ backoffMs: 1, reconnectGraceMs: 200 });
const week = 7 * 24 * 60 * 60 * 1000;
const ownId = (_, task) => task.id;

/** Has a handler fail at the end of its first attempt, and notes what each attempt gave. */
function twice(handler) {
  const gave = [];
  async function job(input, task) {
    gave.push(await handler(input, task));
    if (task.attempt === 1) throw new Error("once");
  }
  return { job, gave };
}

const childrenOf = async (caller, rootId, capability) => (await caller.tasks({ rootId, capability })).tasks;

describe("a step", () => {
  test("runs once however often its handler does, and gives what JSON gives back each time", async () => {
    const { caller, serve } = await scene();
    let runs = 0;
    const work = () => ({ runs: ++runs, at: new Date(0) });
    const { job, gave } = twice(async (_, { step, recall }) => [
      ...(await Promise.all([step("a", work), step("a", work), step("b", () => {})])),
      await recall("a"),
      await recall("none"),
    ]);
    await serve({ job });
    const handle = await caller.submit("job");
    await handle.result();
    const first = { runs: 1, at: "1970-01-01T00:00:00.000Z" };
    expect(gave).toEqual(Array(2).fill([first, first, null, first, undefined]));
    const stored = await caller.task(childId(handle.id, "a")).get();
    expect(stored).toMatchObject({ capability: "reach.step", key: "a", input: null, output: first });
  });

  test("that throws records nothing, and one whose result is not JSON fails its task at once", async () => {
    const { caller, serve } = await scene();
    let runs = 0;
    const flaky = () => (++runs < 3 ? Promise.reject(new Error("no")) : runs);
    await serve({
      job: (_, { step }) => step("a", flaky).catch(() => step("a", flaky)),
      map: (_, { step }) => step("prices", () => new Map()),
      itself: (_, { step }) => step("a", () => step("a", () => 1)),
    });
    expect(await caller.call("job")).toBe(3);
    const error = await failureOf(caller.call("map"));
    expect(error).toMatchObject({ retryable: false, message: expect.stringContaining('step "prices" is of type Map') });
    expect((await failureOf(caller.call("itself"))).message).toContain("asks for its own result");
  });

  test("keeps results of any size, with their bytes, and more of them than one message holds", async () => {
    const { caller, serve } = await scene();
    let runs = 0;
    const results = [
      { file: Buffer.from("bytes") },
      "x".repeat(600_000),
      ...upTo(10).map((n) => `${n}`.repeat(450_000)),
    ];
    const { job, gave } = twice((_, { step }) =>
      Promise.all(results.map((one, n) => step(`${n}`, () => ++runs && one))),
    );
    await serve({ job });
    await caller.call("job");
    expect(gave).toEqual([results, results]);
    expect(runs).toBe(results.length);
  });

  test("gives the same text on a verbatim mesh", async () => {
    const { caller, join } = await scene();
    const exact = new JsonText('{"id": 18446744073709551617}');
    const { job, gave } = twice((_, { step }) => step("a", () => exact));
    await (await join({}, connectVerbatim)).serve({ name: "worker", capabilities: { job } });
    await caller.call("job");
    expect(gave).toStrictEqual([exact, exact]);
  });

  test("may call back into its own agent at concurrency 1, and its calls leave the handler's keys alone", async () => {
    const { caller, host, serve } = await scene();
    const { job, gave } = twice(async (_, { step, call, sleep }) => {
      const inner = () => step("inner", () => sleep(1).then(() => host.call("ownId")));
      return [
        await call("ownId"),
        ...(await Promise.all([step("outer", inner), step("too", inner)])),
        await call("ownId"),
      ];
    });
    await serve({ job, ownId }, { concurrency: 1 });
    await caller.call("job");
    expect(gave[1]).toEqual(gave[0]);
    expect(new Set(gave[0]).size).toBe(3);
  });

  test("that waits is not parked by a drain, which would lose its work", async () => {
    const { caller, serve } = await scene();
    const finish = gate();
    await caller.serve({ name: "other", capabilities: { slow: () => finish.opened } });
    const agent = await serve({
      job: (_, { step, call }) => step("a", () => call("slow")),
      bare: (_, { call }) => call("slow"),
    });
    const [job, bare] = await Promise.all([caller.submit("job"), caller.submit("bare")]);
    await Promise.all([untilState(job, "suspended"), untilState(bare, "suspended")]);
    const closed = agent.close();
    await untilState(bare, "waiting");
    finish.open();
    await closed;
    expect(await attemptOutcomes(job)).toEqual(["succeeded"]);
  });

  test("that is skipped leaves the lineage as it did when it ran", async () => {
    const { caller, host, serve } = await scene();
    const { job, gave } = twice(async (_, { step, call, attempt }) => {
      await host.context.write({ content: "before" });
      const written = await step("a", async () => (await host.context.write({ content: "within" })).id);
      const carried = await call("carried", attempt);
      return { written, carried, parents: (await host.context.write({ content: attempt })).parents };
    });
    await serve({ job, carried: (_, task) => task.context.id });
    await caller.call("job");
    const { written } = gave[0];
    expect(gave).toEqual(Array(2).fill({ written, carried: written, parents: [written] }));
  });

  test("restarts the idle timeout", async () => {
    const { caller, serve } = await scene();
    async function job(_, { step }) {
      for (let n = 0, until = performance.now() + 2_500; performance.now() < until; n++) await step(`${n}`, () => n);
      return "done";
    }
    await serve({ job });
    expect(await caller.call("job", null, { idleTimeoutMs: 2_000, maxAttempts: 1 })).toBe("done");
  });

  test("is refused from a superseded attempt, and forgives the attempts that were lost before it", async () => {
    const { mesh, namespace, caller } = await scene();
    const client = bareClient(mesh.urls[1], { namespace });
    const card = cardOf("worker", "job");
    let agent = await client.attach(card);
    const handle = await caller.submit("job", null, { maxAttempts: 2 });
    const record = async ({ fence }, key) => {
      const child = { id: childId(handle.id, key), key, parent: { taskId: handle.id, fence } };
      return (await client.submit(taskSpec("reach.step", "1", child)))[0].error?.reason;
    };
    async function run(attempt) {
      const assignment = await agent.accept(handle.id, attempt);
      await untilState(handle, "running");
      return assignment;
    }
    // An instance that comes back without its attempt has lost it.
    const die = async () => (agent = await client.attach(card, { id: agent.id }));
    let assignment = await run(1);
    for (const attempt of [2, 3, 4]) {
      expect(await record(assignment, `${attempt}`)).toBeUndefined();
      await die();
      const superseded = assignment;
      assignment = await run(attempt);
      expect(await record(superseded, "late")).toBe("CANCELED");
    }
    const handler = bareClient(mesh.urls[0], { namespace, attempt: { taskId: handle.id, fence: assignment.fence } });
    const { steps } = await handler.unary(StepService.method.recallSteps, { keys: ["2", "late"] });
    expect(steps.map(({ result }) => result?.body)).toEqual([toPayload("1").body, undefined]);
    await die();
    expect((await failureOf(handle.result())).reason).toBe("AGENT_LOST");
    expect(await attemptOutcomes(handle)).toEqual(Array(4).fill("lost"));
  });
});

test("children are rejoined in any order, and a key cannot name two things", async () => {
  const { caller, serve } = await scene();
  const { job, gave } = twice(async (_, { call, step, attempt }) => {
    const inputs = attempt === 1 ? ["a", "b", "c"] : ["c", "b", "a"];
    const ids = await Promise.all(inputs.map(async (input) => [input, await call("ownId", input)]));
    const reasons = [call("ownId", attempt, { key: "k" }), step("k", () => 1)].map((one) =>
      one.then(
        () => "fine",
        ({ reason }) => reason,
      ),
    );
    return [Object.fromEntries(ids), ...(await Promise.all(reasons))];
  });
  await serve({ job, ownId });
  await caller.call("job");
  const conflict = "IDEMPOTENCY_CONFLICT";
  expect(gave).toEqual([
    [expect.anything(), "fine", conflict],
    [gave[0][0], conflict, conflict],
  ]);
});

describe("a sleep", () => {
  test("keeps its clock when its handler runs again elsewhere, and ends with its task", async () => {
    const { caller, serve } = await scene();
    const capabilities = { job: (_, { sleep }) => sleep(week) };
    const first = await serve(capabilities);
    const handle = await caller.submit("job");
    await expect.poll(() => childrenOf(caller, handle.id, "reach.sleep")).toHaveLength(1);
    const [sleep] = await childrenOf(caller, handle.id, "reach.sleep");
    expect(sleep.waitingFor).toMatchObject({ reason: "sleep", until: new Date(+sleep.createdAt + week) });
    await first.close();
    await untilState(handle, "waiting");
    await serve(capabilities);
    // Only the sleep's ending wakes it, so the handler that runs again meets that very sleep.
    await caller.task(sleep.id).cancel();
    expect((await failureOf(handle.result())).cause).toMatchObject({ reason: "CANCELED", taskId: sleep.id });
  });

  test("lasts as long as was asked, unless its signal aborts", async () => {
    const { caller, serve } = await scene();
    async function job(_, { sleep }) {
      const stop = new AbortController();
      const long = sleep(week, { signal: stop.signal }).catch(({ reason }) => reason);
      await sleep(50, { key: "short" });
      stop.abort();
      return [await long, await sleep(-1).catch(({ message }) => message)];
    }
    await serve({ job });
    const handle = await caller.submit("job");
    expect(await handle.result()).toEqual(["CANCELED", expect.stringContaining("the time of task.sleep must be")]);
    const { createdAt, endedAt } = await caller.task(childId(handle.id, "short")).get();
    expect(endedAt - createdAt).toBeGreaterThanOrEqual(50);
  });
});

test("built-in capabilities are for children alone, and are listed only when asked for", async () => {
  const { mesh, namespace, caller, serve } = await scene();
  expect((await failureOf(caller.call("reach.sleep"))).message).toContain("use task.sleep inside a handler");
  expect((await failureOf(serve({ "reach.mine": ownId }))).message).toContain("are the mesh's own");
  await serve({ job: (_, { step, signal }) => step("a", () => 1).then(() => aborted(signal)) });
  const handle = await caller.submit("job");
  await expect.poll(() => childrenOf(caller, handle.id, "reach.step")).toHaveLength(1);
  const { traceId } = await handle.get();
  const counts = () =>
    Promise.all(
      [{}, { capability: "reach.step" }, { traceId }].map(async (by) => (await caller.tasks(by)).tasks.length),
    );
  expect(await counts()).toEqual([1, 1, 2]);
  await handle.cancel();
  await untilArchived(mesh, namespace, [handle.id, childId(handle.id, "a")]);
  expect(await counts()).toEqual([1, 1, 2]);
});

describe("a retry of a task that failed", () => {
  /** A job with a nested child, which fails where `broken` says. `ran` lists the work that was really done. */
  async function pipeline() {
    const parts = await scene();
    const state = { broken: "inner", ran: [], input: 1 };
    function work(name) {
      state.ran.push(name);
      if (state.broken === name) throw new PermanentError(`${name} is broken`);
      return name;
    }
    await parts.serve({
      leaf: work,
      keyed: () => work("keyed"),
      nested: async (_, { step, call }) => [
        await step("plan", () => work("nested plan")),
        await call("leaf", "inner", { idempotencyKey: "once" }),
      ],
      job: async (_, { step, call, sleep }) => [
        await step("plan", () => ({ name: work("plan"), bytes: Buffer.from("b") })),
        await call("leaf", "first"),
        await call("keyed", state.input, { key: "k" }),
        await sleep(1),
        await call("nested"),
        await step("last", () => work("last")),
      ],
    });
    const failed = await parts.caller.submit("job");
    await failureOf(failed.result());
    expect(state.ran.splice(0)).toEqual(["plan", "first", "keyed", "nested plan", "inner"]);
    return { ...parts, state, failed };
  }
  const output = [{ name: "plan", bytes: Buffer.from("b") }, "first", "keyed", null, ["nested plan", "inner"], "last"];

  test("runs only what had not succeeded, at any depth, also from history and over several runs", async () => {
    const { mesh, namespace, caller, state, failed } = await pipeline();
    await untilArchived(
      mesh,
      namespace,
      (await childrenOf(caller, failed.id)).map(({ id }) => id),
    );
    state.broken = "last";
    const second = await caller.deadLetters.replay(failed.id);
    await failureOf(second.result());
    expect(state.ran.splice(0)).toEqual(["inner", "last"]);
    const children = (await childrenOf(caller, second.id)).filter(({ parentId }) => parentId === second.id);
    expect(children.filter(({ reusedFrom }) => !reusedFrom)).toMatchObject([{ capability: "nested" }]);
    expect(children.find(({ key }) => key === "plan").reusedFrom).toBe(childId(failed.id, "plan"));

    // A retry of the first run goes on from the second.
    state.broken = undefined;
    expect(await (await caller.retry(failed.id)).result()).toEqual(output);
    expect(state.ran).toEqual(["last"]);
  });

  test("runs a keyed child again whose input has changed, and all of a task that succeeded", async () => {
    const { caller, state, failed } = await pipeline();
    Object.assign(state, { broken: undefined, input: 2 });
    const second = await caller.retry(failed.id);
    await second.result();
    expect(state.ran.splice(0)).toEqual(["keyed", "inner", "last"]);
    await (await caller.retry(second.id)).result();
    // The idempotency key of "inner" still holds.
    expect(state.ran).toEqual(["plan", "first", "keyed", "nested plan", "last"]);
  });

  test("reuses nothing with --from-start", async () => {
    const { mesh, namespace, caller, state, failed } = await pipeline();
    state.broken = "keyed";
    const env = { REACH_URL: mesh.urls[0], REACH_NAMESPACE: namespace };
    const second = caller.task((await runReach(["retry", "--from-start", failed.id], { env })).stdout.trim());
    await failureOf(second.result());
    await failureOf((await caller.deadLetters.replay(second.id, { fromStart: true })).result());
    expect(state.ran).toEqual(["plan", "first", "keyed", "plan", "first", "keyed"]);
  });

  test("builds on the entries of what it reuses, and calls no onComplete a second time", async () => {
    const { caller, host, serve } = await scene();
    const write = async () => (await host.context.write({ content: randomUUID() })).id;
    let broken = true;
    async function job(_, { step, call }) {
      const written = [await step("a", write), await call("write", null, { onComplete: "ownId", key: "w" })];
      if (broken) throw new PermanentError("broken");
      return { written, parents: (await host.context.write({})).parents };
    }
    await serve({ job, write, ownId });
    const failed = await caller.submit("job");
    await failureOf(failed.result());
    broken = false;
    const second = await caller.retry(failed.id);
    const { written, parents } = await second.result();
    expect(parents.toSorted()).toEqual(written.toSorted());
    expect((await caller.task(childId(second.id, "w")).get()).onComplete).toBeUndefined();
  });
});
