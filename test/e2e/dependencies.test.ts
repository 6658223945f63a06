import { PermanentError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { bareClient, taskSpec } from "../support/bare-stubs.ts";
import { resultsOf, untilArchived, upTo } from "../support/fault-scenes.ts";
import { failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters({ maxInlinePayloadBytes: 10_000 });
const fail = () => Promise.reject(new PermanentError("no", { code: "E_NO", details: { n: 1 } }));

describe("dependsOn", () => {
  test("holds a task until all its dependencies have succeeded, and runs a diamond's join once", async () => {
    const { caller, serve } = await setUp();
    const [ran, last] = [[], gate()];
    await serve({
      step: async (name) => {
        if (name === "right") await last.opened;
        ran.push(name);
      },
    });
    const top = await caller.submit("step", "top", { delayMs: 200 });
    const [left, right] = await Promise.all(
      ["left", "right"].map((name) => caller.submit("step", name, { dependsOn: [top] })),
    );
    const join = await caller.submit("step", "join", { dependsOn: [left, right] });

    await expect
      .poll(async () => (await join.get()).waitingFor)
      .toMatchObject({ reason: "dependency", taskIds: [right.id] });
    last.open();
    await join.result();
    expect(ran).toEqual(["top", "left", "right", "join"]);
  });

  test.for([
    { ending: "fails", reason: "HANDLER_FAILED", options: {} },
    { ending: "times out", reason: "TIMED_OUT", options: { totalTimeoutMs: 1000, delayMs: 60_000 } },
    { ending: "is canceled", reason: "CANCELED", options: { delayMs: 60_000 } },
  ])("passes it down the chain when a dependency $ending, with the first cause", async ({ reason, options }) => {
    const { caller, serve } = await setUp();
    const failing = gate();
    await serve({ first: () => failing.opened.then(fail), later: () => "ran" }, { onError() {} });
    const chain = [await caller.submit("first", null, options)];
    for (const _ of upTo(3)) chain.push(await caller.submit("later", null, { dependsOn: [chain.at(-1)] }));
    failing.open();
    if (reason === "CANCELED") await chain[0].cancel();

    const error = await failureOf(chain[3].result());
    expect(error).toMatchObject({ reason: "DEPENDENCY_FAILED", cause: { reason, taskId: chain[0].id } });
    expect((await chain[3].get()).attempts).toEqual([]);
  });

  test("takes tasks that are in history, and refuses one that is unknown", async () => {
    const { mesh, namespace, caller, serve } = await setUp();
    await serve({ work: () => "ran", fail }, { onError() {} });
    const [good, bad] = await Promise.all([caller.submit("work"), caller.submit("fail")]);
    await untilArchived(mesh, namespace, [good.id, bad.id]);

    expect(await caller.call("work", null, { dependsOn: [good] })).toBe("ran");
    expect((await failureOf(caller.call("work", null, { dependsOn: [good, bad] }))).reason).toBe("DEPENDENCY_FAILED");
    const unknown = await failureOf(caller.submit("work", null, { dependsOn: ["nobody"] }));
    expect([unknown.reason, unknown.message]).toEqual(["NOT_FOUND", expect.stringMatching(/dependsOn.*nobody/)]);
  });

  test("misses no dependency that ends while it is being submitted", async () => {
    const { caller, host, serve } = await setUp();
    let done = 0;
    await serve({ part: () => void done++, join: () => done });
    const parts = await caller.submitMany(upTo(60).map((n) => ({ capability: "part", delayMs: 3 * n })));
    const joins = await Promise.all([caller, host].map((client) => client.submit("join", null, { dependsOn: parts })));
    expect(await resultsOf(joins)).toEqual([60, 60]);
  });

  test("may point forward within one Submit, where a cycle is refused and the rest is stored", async () => {
    const { mesh, namespace, caller, serve } = await setUp();
    const ran = [];
    await serve({ step: (_input, task) => void ran.push(task.id) });
    const step = (id, dependsOn, orderingKey = "") => taskSpec("step", "null", { id, dependsOn, orderingKey });
    const results = await bareClient(mesh.urls[0], { namespace }).submit(
      step("second", ["first"]),
      step("first", []),
      step("hen", ["egg"]),
      step("egg", ["hen"]),
      step("self", ["self"]),
      step("ahead", ["behind"], "key"),
      step("behind", [], "key"),
    );
    expect(results.map(({ error }) => error?.reason)).toEqual([undefined, undefined, ...Array(5).fill("DEADLOCK")]);
    await caller.task("second").result();
    expect(ran).toEqual(["first", "second"]);
  });

  test("on a child's own parent is refused", async () => {
    const { caller, serve } = await setUp();
    await serve({
      work: (_input, task) => task.call("work", 1, { dependsOn: [task.id] }).catch(({ reason }) => reason),
    });
    expect(await caller.call("work")).toBe("DEADLOCK");
  });

  test("on any task above a child is refused, as is the idempotency key of one", async () => {
    const { caller, serve } = await setUp();
    async function work(above, task) {
      if (above.length < 3) return task.call("work", [...above, task.id]);
      const tries = above.map((id) => task.submit("leaf", id, { dependsOn: [id] }));
      tries.push(task.submit("work", above.slice(0, 1), { idempotencyKey: "second" }));
      return (await Promise.allSettled(tries)).map(({ reason }) => reason?.reason);
    }
    const first = (_input, task) => task.call("work", [task.id], { idempotencyKey: "second" });
    await serve({ first, work, leaf() {} });
    expect(await caller.call("first")).toEqual(Array(4).fill("DEADLOCK"));
  });
});

describe("onComplete", () => {
  test("is called once with each kind of outcome, in the task's trace", async () => {
    const { caller, serve } = await setUp();
    const told = [];
    const atTheLimit = "x".repeat(9998);
    const tell = (outcome, task) => void told.push({ ...outcome, traceId: task.traceId });
    await serve({ work: () => atTheLimit, fail, tell }, { onError() {} });
    const options = { onComplete: "tell", labels: { order: "7" } };
    const [good, bad, dropped] = await caller.submitMany(
      [{ capability: "work" }, { capability: "fail" }, { capability: "work", delayMs: 60_000 }],
      options,
    );
    await dropped.cancel();

    await expect.poll(() => told.length).toBeGreaterThanOrEqual(3);
    const about = ({ id }) => told.filter((outcome) => outcome.id === id);
    const { traceId } = await good.get();
    expect(about(good)).toEqual([
      { id: good.id, capability: "work", state: "succeeded", output: atTheLimit, labels: { order: "7" }, traceId },
    ]);
    expect(about(bad)).toMatchObject([
      { state: "failed", error: { reason: "HANDLER_FAILED", code: "E_NO", details: { n: 1 } } },
    ]);
    expect(about(dropped)).toMatchObject([{ state: "canceled", error: { reason: "CANCELED" } }]);
  });

  test("must be a known capability, and leaves a failed task if its schema refuses the outcome", async () => {
    const { caller, serve } = await setUp();
    await serve({ work: () => 1, picky: { input: { type: "string" }, handler: () => {} } });
    const unknown = await failureOf(caller.submit("work", null, { onComplete: "pick" }));
    expect([unknown.reason, unknown.message]).toEqual(["UNKNOWN_CAPABILITY", expect.stringContaining("onComplete")]);

    await untilState(await caller.submit("work", null, { onComplete: "picky" }), "succeeded");
    await expect
      .poll(async () => (await caller.tasks({ capability: "picky" })).tasks)
      .toMatchObject([{ state: "failed", error: { reason: "INVALID_INPUT" } }]);
  });
});
