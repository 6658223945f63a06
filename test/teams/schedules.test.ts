import { randomUUID } from "node:crypto";
import { pause } from "@agent-reach/protocol";
import { ConfigService } from "@agent-reach/protocol/config";
import { HistoryService } from "@agent-reach/protocol/history";
import { expect, onTestFinished, test } from "vitest";
import { useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters();
const everySecond = "* * * * * *";
const expression = (text) => `\${{ ${text} }}`;
const scheduled = (name, schedule, more = {}) => ({
  kind: "Workflow",
  name,
  schedule: { input: expression("schedule.at"), ...schedule },
  steps: { only: { value: 1 } },
  output: expression("input"),
  ...more,
});
const fileOf = (...documents) => [
  { name: "cron.yaml", text: documents.map((one) => JSON.stringify(one)).join("\n---\n") },
];
const runsOf = async (mesh, capability, state?) => (await mesh.tasks({ capability, state })).tasks.toReversed();
const dueTimesOf = async (mesh, capability) => {
  const runs = await runsOf(mesh, capability);
  return Promise.all(runs.map(async ({ id }) => Date.parse(await mesh.task(id).result())));
};

async function withSchedules(...documents) {
  const found = await scene();
  await found.caller.config.apply(fileOf(...documents));
  onTestFinished(() => found.caller.config.rollback({ version: 0 }));
  return found;
}

test("two routers start one run for each due time, a refused one is a failed task, and a change counts at once", async () => {
  const { caller, host } = await withSchedules(
    scheduled("tick", { cron: everySecond }),
    scheduled("misfit", { cron: everySecond }, { input: { type: "object" } }),
    scheduled("broken", { cron: everySecond, input: expression("int(schedule.at)") }),
  );
  await expect.poll(async () => (await runsOf(host, "tick")).length).toBeGreaterThan(1);
  const yearly = scheduled("tick", { cron: "0 9 1 1 *", timeZone: "Asia/Tokyo" });
  await caller.config.apply(fileOf(yearly), { prune: true });
  const [schedule, ...others] = await host.schedules();
  expect(others).toEqual([]);
  expect(schedule).toMatchObject({ workflow: "tick", cron: "0 9 1 1 *", timeZone: "Asia/Tokyo" });
  expect(schedule.nextAt.toISOString()).toMatch(/-01-01T00:00:00.000Z$/);

  const due = await dueTimesOf(caller, "tick");
  expect(new Set(due).size).toBe(due.length);
  expect(due.map((at) => at % 1000)).toEqual(due.map(() => 0));
  expect(Date.parse(await caller.task(schedule.last.taskId).result())).toBe(schedule.last.at.getTime());
  const [[misfit], [broken]] = await Promise.all([runsOf(caller, "misfit"), runsOf(caller, "broken")]);
  expect(misfit).toMatchObject({ state: "failed", caller: "reach.schedule", error: { reason: "INVALID_INPUT" } });
  expect(broken).toMatchObject({ state: "failed", error: { message: expect.stringContaining("int(schedule.at)") } });
  await caller.config.apply(fileOf(scheduled("broken", { cron: "@yearly" })));
  expect(await (await caller.retry(broken.id)).result()).toBe((await caller.task(broken.id).get()).input.schedule.at);
});

test("after an outage only the latest missed run is made up", async () => {
  const { mesh, caller } = await withSchedules(scheduled("tick", { cron: everySecond }));
  await Promise.all([mesh.stopRouter(0), mesh.stopRouter(1)]);
  const stoppedAt = Date.now();
  // The outage itself, which must span several due times.
  await pause(3000, new AbortController().signal);
  const restartedAt = Date.now();
  await Promise.all([mesh.startRouter(0), mesh.startRouter(1)]);
  await expect.poll(async () => (await caller.schedules())[0].last?.at.getTime()).toBeGreaterThan(stoppedAt);
  const madeUp = (await dueTimesOf(caller, "tick")).filter((at) => at > stoppedAt);
  expect(madeUp[0]).toBeGreaterThan(restartedAt - 1000);
});

test("a schedule that was stored while every router was down fires in a namespace that no client touches", async () => {
  const { mesh } = await scene();
  const options = { principal: { namespace: randomUUID(), identity: "tester" } };
  onTestFinished(() => mesh.startOrchestrator());
  await mesh.stopOrchestrator();
  await Promise.all([mesh.stopRouter(0), mesh.stopRouter(1)]);
  // Its runs are refused, and so reach history, where they can be seen without asking a router.
  const files = fileOf(scheduled("tick", { cron: everySecond }, { input: { type: "object" } }));
  await mesh.registry.unary(ConfigService.method.applyConfig, { files }, options);
  onTestFinished(() => mesh.registry.unary(ConfigService.method.rollbackConfig, {}, options));
  await Promise.all([mesh.startRouter(0), mesh.startRouter(1)]);
  const search = { filter: { capability: "tick" }, limit: 1 };
  const archived = async () => (await mesh.hub.unary(HistoryService.method.searchTasks, search, options)).tasks;
  await expect.poll(archived).toHaveLength(1);
});

test("under a queue limit of 1, a run that would overlap is refused, and shows as failed", async () => {
  const { caller } = await withSchedules(
    scheduled("slow", { cron: everySecond }, { steps: { rest: { sleep: "1h" } } }),
    {
      kind: "Policy",
      capability: "slow",
      queueLimit: 1,
    },
  );
  await expect.poll(async () => (await runsOf(caller, "slow")).length).toBeGreaterThan(1);
  const [first, second] = await runsOf(caller, "slow");
  expect([first.error, second.error?.reason]).toEqual([undefined, "QUEUE_FULL"]);
});
