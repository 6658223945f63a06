import { PermanentError, RetryAfterError } from "agent-reach";
import { expect, onTestFinished, test } from "vitest";
import { configure, makeKnown, serveOnBoth } from "../support/flow-scenes.ts";
import { runReach } from "../support/processes.ts";
import { aborted, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters({ totalsFlushMs: 25, totalsStepMs: 100, noAgentMs: 100 });
const quietly = { onError() {} };
const odd = `it's "%_\\ 名, {x}`;

/** The rows by their names, with only the counts that are not 0. */
function counts(client, options = {}) {
  return expect.poll(async () => {
    const { rows } = await client.totals(options);
    return Object.fromEntries(
      rows.map(({ capability, caller, agent, ...row }) => [
        [caller, capability, agent].filter(Boolean).join(" > "),
        Object.fromEntries(Object.entries(row).filter(([, value]) => typeof value === "number" && value > 0)),
      ]),
    );
  });
}
const done = (count) => ({ found: count, attempts: count, succeeded: count });

test("tasks through two routers are each counted once, by how they ended", async () => {
  const scene = await setUp();
  const { caller, host } = scene;
  await serveOnBoth(scene, {
    [odd](how, task) {
      task.usage({ inputTokens: 10, outputTokens: 1, cost: 0.5 });
      if (how === "fail") throw new PermanentError("no");
      if (how === "retry" && task.attempt === 1) throw new Error("once");
      if (how === "defer" && task.attempt === 1) throw new RetryAfterError({ afterMs: 1 });
      return how === "hang" ? aborted(task.signal) : how;
    },
  });
  await Promise.all([
    ...[caller, host].flatMap((client) => ["ok", "retry", "defer"].map((how) => client.call(odd, how))),
    ...[caller, caller].map((client) => client.call(odd, "ok", { idempotencyKey: "same" })),
    failureOf(caller.call(odd, "fail")),
  ]);
  await counts(host, { by: "capability" }).toEqual({
    [odd]: { submitted: 8, found: 8, succeeded: 7, failed: 1, attempts: 10, failedAttempts: 3, retries: 2 },
  });
  const [{ usage, waitMs, runMs }] = (await caller.totals()).rows;
  expect(usage).toEqual({ inputTokens: 120, outputTokens: 12, cost: 6 });
  expect(Math.min(waitMs.p50, runMs.p50)).toBeGreaterThan(0);

  const running = await caller.submit(odd, "hang");
  await counts(host).toMatchObject({ "": { found: 9, attempts: 10 } });
  await running.cancel();
  await counts(host).toMatchObject({ "": { found: 9, canceled: 1, attempts: 11, failedAttempts: 3 } });
});

test("only the want of an agent makes a task unfound, and a mistyped name is not kept", async () => {
  const scene = await setUp();
  const { caller } = scene;
  await makeKnown(scene, "gone", "late", "canceled", "delayed", "dependent", "paused");
  await scene.serve({ cached: () => 1 });
  await configure(scene, { capability: "cached", cache: "1h" });
  await scene.host.pause({ capability: "paused" });
  await Promise.all([caller.queues(), scene.host.queues()]);
  for (const _ of [1, 2]) await caller.call("cached");
  const canceled = await caller.submit("canceled");
  const handles = await Promise.all([
    caller.submit("dependent", null, { dependsOn: [canceled.id] }),
    caller.submit("late", null, { totalTimeoutMs: 20 }),
    caller.submit("paused", null, { totalTimeoutMs: 20 }),
    caller.submit("delayed", null, { delayMs: 60_000, totalTimeoutMs: 20 }),
  ]);
  await canceled.cancel();
  await Promise.all([caller.call("gone"), caller.call("tpyo"), ...handles.map((one) => one.result())].map(failureOf));
  await counts(caller, { by: "capability" }).toEqual({
    gone: { submitted: 1, unfound: 1, failed: 1 },
    late: { submitted: 1, unfound: 1, timedOut: 1 },
    "reach.other": { unfound: 1 },
    canceled: { submitted: 1, canceled: 1 },
    delayed: { submitted: 1, timedOut: 1 },
    paused: { submitted: 1, timedOut: 1 },
    dependent: { submitted: 1, failed: 1 },
    cached: { submitted: 2, ...done(1), succeeded: 2 },
  });
});

test("a child's caller is its parent's agent and a step's is its workflow; steps, sleeps and probes are no tasks", async () => {
  const { caller, host, serve } = await setUp();
  const probed = gate();
  await serve({ leaf: (input) => (input === "probe" ? probed.open() : input) }, { name: "leaves" });
  await serve({
    async parent(_, task) {
      await task.step("noted", () => 1);
      await task.sleep(1);
      return task.call("leaf");
    },
  });
  const documents = [
    { kind: "Workflow", name: "flow", steps: { only: { call: "parent" } } },
    { kind: "Probe", name: "pulse", capability: "leaf", input: "probe", every: "1h" },
  ];
  await caller.config.apply([{ name: "test.json", text: JSON.stringify(documents) }]);
  onTestFinished(() => caller.config.rollback({ version: 0 }));
  await probed.opened;
  await (await caller.submit("flow")).result();
  await counts(host, { by: ["caller", "capability", "agent"] }).toEqual({
    "tester > flow": { submitted: 1 },
    "tester > flow > reach.orchestrator": done(1),
    "flow > parent": { submitted: 1 },
    "flow > parent > worker": done(1),
    "worker > leaf": { submitted: 1 },
    "worker > leaf > leaves": done(1),
  });
});

test("a read of context is a hit or a miss, and what the SDK fetches for a handler is neither", async () => {
  const { caller, host, serve } = await setUp();
  const { context } = caller;
  const { id } = await context.write({ type: "note", content: "kelp" });
  await context.write({ type: "note", content: "more kelp" });
  const board = caller.board("p");
  await Promise.all([board.set("kept", null), board.set("deleted", 1)]);
  await board.delete("deleted");
  await serve({ look: async () => (await host.context.search("", { type: "absent" })).entries.length });
  const { next } = await context.search("", { type: "note", limit: 1 });
  await Promise.all([
    context.search("", { type: "note", limit: 1, page: next }),
    ...[context.get(id), context.chain(id), context.assemble(id, { maxTokens: 500 }), board.get("kept")],
    ...[context.get("none"), context.chain("none")].map(failureOf),
    ...[board.get("deleted"), board.get("never")],
    caller.call("look", null, { context: id }),
  ]);
  await counts(caller, { by: "caller" }).toEqual({
    tester: { contextHits: 5, contextMisses: 4, submitted: 1, ...done(1) },
    worker: { contextMisses: 1 },
  });
});

test("queues show the backlog, slots, pauses and breakers at once, the same on either router", async () => {
  const scene = await setUp();
  const { caller, host } = scene;
  await makeKnown(scene, "idle");
  await configure(scene, { capability: "fragile", breaker: { failures: 1, openFor: "1h" } }, { capability: "planned" });
  const capabilities = { [odd]: (_, task) => aborted(task.signal), fragile: () => Promise.reject(new Error("down")) };
  await scene.serve(capabilities, { concurrency: 1, ...quietly });
  await failureOf(caller.call("fragile", null, { maxAttempts: 1 }));
  await untilState(await caller.submit(odd), "running");
  const first = await caller.submit(odd, null, { priority: "low" });
  await Promise.all([{}, { agent: "worker" }, { delayMs: 60_000 }].map((options) => caller.submit(odd, null, options)));
  await host.pause({ capability: "idle" });
  await expect.poll(() => caller.queues({ capability: odd })).toMatchObject([{ busySlots: 1 }]);
  for (const client of [caller, host]) {
    expect(await client.queues()).toMatchObject([
      { capability: "fragile", unfinished: 0, breaker: { state: "open", trialAt: expect.any(Date) } },
      { capability: "idle", instances: 0, paused: true, oldest: undefined, breaker: undefined },
      {
        capability: odd,
        unfinished: 5,
        queued: 3,
        oldest: { taskId: first.id },
        instances: 1,
        slots: 1,
        paused: false,
      },
      { capability: "planned", instances: 0 },
    ]);
  }
  expect(await caller.queues({ capability: "unheard" })).toEqual([]);

  await counts(caller).toMatchObject({ "": { submitted: 6, found: 2, failed: 1 } });
  const env = { REACH_URL: scene.mesh.urls[0], REACH_NAMESPACE: scene.namespace };
  const asJson = ["--capability", "fragile", "--json"];
  const commands = [["queues"], ["totals", "--since", "5m"], ["queues", ...asJson], ["totals", ...asJson]];
  const [queues, totals, ...json] = await Promise.all(commands.map((args) => runReach(args, { env })));
  expect(json.map(({ stdout }) => JSON.parse(stdout))).toMatchObject([
    [{ capability: "fragile", queued: 0, breaker: { state: "open", trialAt: expect.stringMatching(/^\d{4}-.*Z$/) } }],
    { rows: [{ capability: "fragile", failed: 1 }], overall: { submitted: 1, failed: 1 }, truncated: false },
  ]);
  expect(queues.stdout).toMatch(/fragile .* 1\/1 +breaker open for .*\nidle .* paused, no instance\nit's .* 5 +3 /);
  expect(totals.stdout).toMatch(/found an agent +100% \(2 of 2\)\n.*\nsucceeded +0% \(0 of 1\)\ncontext found +-/);
  expect(totals.stdout).toMatch(/\nfragile +1 +100% +\S+ +0 +1 +0% /);
  const { stdout: byAgent } = await runReach(["totals", "--by", "caller,agent", "--capability", "fragile"], { env });
  expect(byAgent).toMatch(/\nCALLER +AGENT +FOUND .*\n.* 100% +\S+ +0 +1 +0% .*\n$/);
});

test("a breaker is half open while its trial runs, and open again once that has failed", async () => {
  const scene = await setUp();
  const { caller } = scene;
  const policy = (openFor) => ({ capability: "fragile", breaker: { failures: 1, openFor } });
  const [started, ends] = [gate(), gate()];
  async function fragile(isTrial) {
    if (isTrial) started.open();
    if (isTrial) await ends.opened;
    throw new Error("down");
  }
  await configure(scene, policy("1s"));
  await scene.serve({ fragile }, quietly);
  await failureOf(caller.call("fragile", false, { maxAttempts: 1 }));
  // So the next trial is not due by time alone.
  await configure(scene, policy("1h"));
  const trial = await caller.submit("fragile", true, { maxAttempts: 1 });
  await started.opened;
  expect(await caller.queues()).toMatchObject([{ breaker: { state: "half_open", trialAt: undefined } }]);
  ends.open();
  await failureOf(trial.result());
  expect(await caller.queues()).toMatchObject([{ breaker: { state: "open" } }]);
});

test("nobody can take the name that stands for the others", async () => {
  const { join, serve } = await setUp();
  const name = "reach.other";
  for (const take of [
    () => join({ namespace: name }),
    () => join({ identity: name }),
    () => serve({ work() {} }, { name }),
  ])
    expect((await failureOf(take())).message).toMatch(/is "reach.other", which totals and metrics use/);
});

test("what is counted while the hub is away arrives when it is back", async () => {
  const { mesh, caller, serve } = await setUp();
  await serve({ work: () => 1 });
  onTestFinished(() => mesh.startHub());
  await mesh.stopHub();
  for (const _ of [1, 2, 3]) await caller.call("work");
  expect(await caller.queues()).toMatchObject([{ capability: "work", unfinished: 0 }]);
  await mesh.startHub();
  await counts(caller).toEqual({ "": { submitted: 3, ...done(3) } });
});
