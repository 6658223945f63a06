import { expect, onTestFinished, test } from "vitest";
import { failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters({ heartbeatMs: 500 });
const fileOf = (...documents) => [
  { name: "flows.yaml", text: documents.map((one) => JSON.stringify({ kind: "Workflow", ...one })).join("\n---\n") },
];
const expression = (text) => `\${{ ${text} }}`;
const requiring = (field) => ({ type: "object", required: [field] });
const constant = (name, value, more = {}) => ({ name, steps: { only: { value } }, output: value, ...more });
const calling = (name, call, tag, more = {}) => ({
  name,
  steps: { only: { call, input: expression("input") } },
  output: { tag, got: expression("steps.only.output") },
  ...more,
});
const orchestratorsOf = async (mesh) =>
  (await mesh.agents({ name: "reach.orchestrator" })).filter(({ status }) => status !== "gone");

async function withoutOrchestrator(mesh) {
  onTestFinished(() => mesh.startOrchestrator());
  await mesh.stopOrchestrator();
}

test("a call right after an apply runs the version just applied, through any router", async () => {
  const { caller, host } = await scene();
  expect(await caller.agents()).toEqual([]);
  for (const version of [1, 2, 3]) {
    const field = `v${version}`;
    await caller.config.apply(fileOf(constant("flow", version, { description: field, input: requiring(field) })));
    expect(await host.call("flow", { [field]: true })).toBe(version);
    expect(await host.capabilities()).toMatchObject([{ description: field, inputSchema: requiring(field) }]);
  }
  expect(await failureOf(caller.call("flow", { v2: true }))).toMatchObject({ reason: "INVALID_INPUT" });
  const byReference = await failureOf(caller.call("flow", { v2: "x".repeat(600_000) }));
  expect(byReference).toMatchObject({
    code: "INVALID_INPUT",
    retryable: false,
    message: expect.stringContaining("v3"),
  });
  expect((await failureOf(caller.forgetCapability("flow"))).message).toContain("is a workflow");
});

test("waiting runs finish as they began, after a stricter schema, a removal and a restart", async () => {
  const { mesh, caller, serve } = await scene();
  const { open, opened } = gate();
  await serve({ slow: () => opened.then(() => "done") });
  const outer = calling("outer", "removed", "outer");
  await caller.config.apply(fileOf(calling("changed", "slow", "old"), calling("removed", "slow", "old"), outer));
  const inputs = { changed: { large: "x".repeat(600_000) }, removed: {}, outer: {} };
  const runs = await Promise.all([
    caller.submit("changed", {}),
    ...Object.entries(inputs).map(([name, input]) => caller.submit(name, input)),
  ]);
  await expect.poll(async () => (await caller.tasks({ capability: "slow" })).tasks).toHaveLength(4);

  await withoutOrchestrator(mesh);
  for (const run of runs) expect((await run.get()).attempts).toMatchObject([{ outcome: "parked" }]);
  const stricter = calling("changed", "slow", "new", { input: requiring("id") });
  await caller.config.apply(fileOf(stricter, outer), { prune: true });
  await mesh.startOrchestrator();
  await expect.poll(async () => (await failureOf(caller.call("removed"))).message).toContain("was removed");
  expect(await failureOf(caller.call("removed"))).toMatchObject({ reason: "UNKNOWN_CAPABILITY" });

  open();
  const old = { tag: "old", got: "done" };
  expect(await Promise.all(runs.map((run) => run.result()))).toEqual([old, old, old, { tag: "outer", got: old }]);
  expect(await caller.call("changed", { id: 1 })).toEqual({ tag: "new", got: "done" });
  await expect.poll(() => caller.capabilities("removed")).toEqual([]);
});

test("with no orchestrator, why and doctor say so, and a run that never began fails once its workflow is removed", async () => {
  const { mesh, caller } = await scene();
  await withoutOrchestrator(mesh);
  const findings = async () => (await caller.doctor()).filter(({ check }) => check === "orchestrator");
  expect(await findings()).toEqual([]);
  await caller.config.apply(fileOf(constant("flow", 1)));
  const run = await caller.submit("flow");
  const expectBlame = async () => {
    expect(JSON.stringify(await caller.why(run.id))).toMatch(/no orchestrator runs.*reach service orchestrator/);
    expect(await findings()).toMatchObject([{ level: "failure", message: expect.stringContaining('"flow"') }]);
  };
  await expectBlame();
  await caller.config.rollback();
  await expectBlame();

  await mesh.startOrchestrator();
  expect((await failureOf(run.result())).message).toContain("removed before this task could start");
  expect((await run.get()).attempts).toHaveLength(1);
  await expect.poll(() => orchestratorsOf(caller)).toEqual([]);
  expect(await findings()).toEqual([]);
});

test("more waiting runs than it has slots, and more queued behind them, hold up no other workflow", async () => {
  const { mesh, caller } = await scene();
  await withoutOrchestrator(mesh);
  await caller.config.apply(fileOf({ name: "many", steps: { rest: { sleep: "1h" } } }, constant("other", 1)));
  const many = await caller.submitMany(Array(200).fill({ capability: "many" }));
  const other = await caller.submit("other");
  await mesh.startOrchestrator();
  expect(await other.result()).toBe(1);
  await untilState(many.at(-1), "suspended");
  const startOf = async (run) => (await run.get()).attempts[0].startedAt.getTime();
  expect(await startOf(other)).toBeLessThan(await startOf(many.at(-1)));
  await Promise.all(many.map((run) => run.cancel()));
});

test("it runs workflows while the registry is away, and finds new ones after every router was", async () => {
  const { mesh, caller } = await scene();
  await caller.config.apply(fileOf(constant("first", 1)));
  expect(await caller.call("first")).toBe(1);
  await mesh.stopRegistry();
  expect(await caller.call("first")).toBe(1);
  await Promise.all([mesh.stopRouter(0), mesh.stopRouter(1)]);
  await mesh.startRegistry();
  await Promise.all([mesh.startRouter(0), mesh.startRouter(1)]);
  const elsewhere = (await scene()).caller;
  await elsewhere.config.apply(fileOf(constant("second", 2)));
  expect(await Promise.all([caller.call("first"), elsewhere.call("second")])).toEqual([1, 2]);
});

test("a dry run shows a workflow's changed lines and declares nothing, and a rollback brings the old version back", async () => {
  const { caller, host, serve } = await scene();
  await serve({ echo: (input) => input });
  const versionOf = (tag) => fileOf(calling("inner", "echo", tag), calling("outer", "inner", "outer"));
  expect((await caller.config.apply(versionOf("old"), { dryRun: true })).warnings).toEqual([]);
  expect(await failureOf(host.call("outer"))).toMatchObject({ reason: "UNKNOWN_CAPABILITY" });
  await caller.config.apply(versionOf("old"));
  const { changes } = await caller.config.apply(versionOf("new"), { dryRun: true });
  expect(changes).toMatchObject([{ kind: "Workflow", name: "inner", after: changes[0].before.replace("old", "new") }]);
  await caller.config.apply([{ name: "shown.yaml", text: changes[0].after }]);
  expect((await caller.config.history())[0].changes).toMatchObject([{ name: "inner", action: "changed" }]);
  expect((await host.call("outer", 1)).got).toEqual({ tag: "new", got: 1 });
  await caller.config.rollback();
  expect((await host.call("outer", 1)).got).toEqual({ tag: "old", got: 1 });
});

test("a workflow that is named like an agent's capability is applied with a warning", async () => {
  const { caller, serve } = await scene();
  await serve({ taken: () => 1 });
  const { warnings } = await caller.config.apply(fileOf(constant("taken", 2)));
  expect(warnings).toMatchObject([{ file: "flows.yaml", line: 1, message: expect.stringContaining('"worker"') }]);
});
