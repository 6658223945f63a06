import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { upTo } from "../support/fault-scenes.ts";
import { failureOf, useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters({ alertQuietMs: 1 });
const expression = (text) => `\${{ ${text} }}`;
const onNotice = (name, notice, more = {}) => ({
  kind: "Workflow",
  name,
  notice,
  steps: { only: { value: 1 } },
  output: expression("input"),
  ...more,
});
const calling = (capability) => ({ steps: { only: { call: capability, input: expression("input") } } });
const runsOf = async (mesh, capability, state?) => (await mesh.tasks({ capability, state })).tasks.toReversed();
const outputsOf = async (mesh, capability) =>
  Promise.all((await runsOf(mesh, capability)).map(({ id }) => mesh.task(id).result()));

async function withWorkflows(...documents) {
  const found = await scene();
  const files = [{ name: "on.yaml", text: documents.map((one) => JSON.stringify(one)).join("\n---\n") }];
  // The tests publish through the other router.
  await found.host.config.apply(files);
  return found;
}

async function firstRun(mesh, capability, state?) {
  await expect.poll(() => runsOf(mesh, capability, state)).not.toEqual([]);
  return (await runsOf(mesh, capability, state))[0];
}

test("a run is stored before publish is acknowledged, with no orchestrator, and outlives every router", async () => {
  const { mesh, caller, host } = await withWorkflows(
    onNotice("deploy", { topic: "code.merged" }),
    onNotice("audit", { topic: "code.*" }),
    onNotice("bill", { topic: "order.**" }),
  );
  await mesh.stopOrchestrator();
  await caller.publish("code.merged", { pr: 7 });
  const { tasks } = await host.tasks();
  await Promise.all([mesh.stopRouter(0), mesh.stopRouter(1)]);
  await Promise.all([mesh.startRouter(0), mesh.startRouter(1)]);
  await mesh.startOrchestrator();
  expect(tasks.map(({ capability }) => capability).sort()).toEqual(["audit", "deploy"]);
  const run = { state: "queued", caller: "reach.notice", hops: 0, traceId: tasks[0].traceId };
  expect(tasks).toMatchObject([run, run]);
  expect(await Promise.all(tasks.map(({ id }) => caller.task(id).result()))).toEqual([{ pr: 7 }, { pr: 7 }]);
});

test("a notice that is published again, through either router, starts one run", async () => {
  const { caller, host } = await withWorkflows(onNotice("ship", { topic: "paid" }));
  const publishAll = (mesh) => upTo(5).map((n) => mesh.publish("paid", n, { idempotencyKey: `order-${n}` }));
  await Promise.all([...publishAll(caller), ...publishAll(host)]);
  await Promise.all(publishAll(caller));
  expect((await outputsOf(caller, "ship")).sort()).toEqual(upTo(5));
});

test("if picks the notices, and input sees all of one", async () => {
  const { caller } = await withWorkflows(
    onNotice("big", { topic: "order.*", if: "notice.data.total > 100", input: expression("notice") }),
  );
  await caller.publish("order.paid", { total: 100 });
  const { id } = await caller.publish("order.paid", { total: 101 });
  const publishedAt = expect.stringMatching(/^\d{4}-.*Z$/);
  expect(await outputsOf(caller, "big")).toEqual([
    { id, topic: "order.paid", data: { total: 101 }, publisher: "tester", publishedAt, taskId: null, traceId: null },
  ]);
});

test("a run that cannot start is a failed task, and costs neither the notice nor the other runs", async () => {
  const topic = "order.paid";
  const twice = expression("notice.data.note + notice.data.note");
  const { caller } = await withWorkflows(
    onNotice("sound", { topic, input: expression("notice.data.total") }),
    onNotice("unsure", { topic, if: "notice.data.total > 100" }),
    onNotice("misread", { topic, input: expression("int(notice.data.total)") }),
    onNotice("misfit", { topic }, { input: { type: "array" } }),
    onNotice("swollen", { topic, input: twice }),
  );
  const heard = [];
  await caller.subscribe(topic, ({ id }) => heard.push(id));
  const { id } = await caller.publish(topic, { total: "many", note: "é".repeat(150_000) });
  expect(await outputsOf(caller, "sound")).toEqual(["many"]);
  await expect.poll(() => heard).toEqual([id]);
  for (const [workflow, reason, words] of [
    ["unsure", "INVALID_ARGUMENT", '`notice.data.total > 100` failed where notice.data.total is "many"'],
    ["misread", "INVALID_ARGUMENT", '`int(notice.data.total)` failed where notice.data.total is "many"'],
    ["misfit", "INVALID_INPUT", "refuses the input"],
    ["swollen", "TOO_LARGE", "the input"],
  ]) {
    const [{ error }] = await runsOf(caller, workflow, "failed");
    expect(error).toMatchObject({ reason, message: expect.stringContaining(words) });
    expect(error.message).toContain(`the notice ${id} on "order.paid"`);
  }
});

test("the retry of a run whose expression failed asks the trigger again, as it now is", async () => {
  const trigger = (field) => ({ topic: "paid", if: `notice.data.${field} > 100`, input: expression("notice.data.to") });
  const { caller } = await withWorkflows(onNotice("ship", trigger("totl")));
  await caller.publish("paid", { total: 101, to: "Oslo" });
  await caller.publish("paid", { total: 1, to: "Lima" });
  const [large, small] = await runsOf(caller, "ship", "failed");
  expect(large.error.code).toBe("TRIGGER_FAILED");
  expect((await failureOf(caller.retry(large.id))).message).toContain('there is no field "totl"');
  await caller.config.apply([{ name: "on.yaml", text: JSON.stringify(onNotice("ship", trigger("total"))) }]);
  expect(await (await caller.retry(large.id)).result()).toBe("Oslo");
  expect((await failureOf(caller.retry(small.id))).message).toContain("nothing to run");
});

test("a run has the hops, trace, labels and budget of the task that published", async () => {
  const { caller, host, serve } = await withWorkflows(onNotice("follow", { topic: "done" }, calling("spend")));
  await serve({
    start: (_, task) => task.call("tell"),
    tell: () => host.publish("done"),
    spend: (_, task) => task.usage({ inputTokens: 40 }) ?? null,
  });
  const root = await caller.submit("start", null, { labels: { order: "7" }, budget: { tokens: 100 } });
  await root.result();
  const [run] = await runsOf(caller, "follow");
  await caller.task(run.id).result();
  const { traceId, budgets } = await root.get();
  expect(run).toMatchObject({ hops: 2, traceId, labels: { order: "7" }, parentId: undefined });
  expect(budgets[0].spent.tokens).toBe(40);

  await caller.call("start", null, { budget: { tasks: 2 } });
  expect(await runsOf(caller, "follow", "failed")).toMatchObject([{ error: { reason: "BUDGET_EXCEEDED" } }]);
});

test.each([
  ["LOOP_DETECTED", (n) => n, "build", 2],
  ["HOP_LIMIT", (n) => n + 1, "commit", 4],
])("a workflow that triggers itself is stopped: %s", async (reason, next, stopped, expectedCommits) => {
  const { caller, host, serve } = await withWorkflows(onNotice("build", { topic: "changed" }, calling("commit")));
  let commits = 0;
  await serve({ commit: (n) => ++commits && host.publish("changed", next(n)) });
  await caller.publish("changed", 0);
  const { error } = await firstRun(caller, stopped, "failed");
  expect([error.reason, commits]).toEqual([reason, expectedCommits]);
  expect(error.message).toContain('build → commit → notice "changed" → build');
});

test("the mesh's own notices start runs, free of the budget of the task that they tell of", async () => {
  const { caller, serve } = await withWorkflows(
    onNotice("page", { topic: "reach.question.asked", input: expression("notice.data.text") }),
  );
  await serve({ wonder: (_, task) => task.usage({ inputTokens: 5 }) ?? task.ask("Ship it?") });
  await caller.submit("wonder", null, { budget: { tokens: 1 } });
  expect(await caller.task((await firstRun(caller, "page")).id).result()).toBe("Ship it?");
});

test.each([
  ["in a step", { input: expression("notice.id") }],
  ["in its trigger", { if: "notice.data.absent" }],
])("a workflow on dead letters that fails %s does not answer its own for ever", async (_, trigger) => {
  const topic = "reach.alert.dead_letters";
  const { caller, serve } = await withWorkflows(onNotice("report", { topic, ...trigger }, calling("fail")));
  await serve({ fail: () => Promise.reject(new PermanentError("no")) });
  const told = [];
  await caller.subscribe(topic, ({ data }) => told.push(data.example.taskId));
  await caller.submit("fail");
  for (const before of upTo(10)) await expect.poll(() => told.length).toBeGreaterThan(before);
  // A notice's runs are stored before it is delivered.
  const runs = await runsOf(caller, "report");
  expect(runs.map(({ hops }) => hops)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
  expect(told.at(-1)).toBe(runs.at(-1).id);
});
