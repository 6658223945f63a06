import { PermanentError } from "agent-reach";
import { describe, expect, onTestFinished, test } from "vitest";
import { failureOf, useTwoRouters } from "../support/two-routers.ts";

const broken = () => Promise.reject(new PermanentError("broken"));
const sum = (alerts) => alerts.reduce((total, { data }) => total + data.count, 0);

async function watchAlerts(setUp) {
  const scene = await setUp();
  const { caller, host, serve } = scene;
  await serve({ work: broken, "其他: *": broken }, { onError() {} });
  const alerts = [];
  await caller.subscribe("reach.alert.*", (notice) => void alerts.push(notice));
  const fail = (capability, count = 1) =>
    Promise.all(Array.from({ length: count }, (_, n) => failureOf((n % 2 ? host : caller).call(capability))));
  return { ...scene, fail, alertsOf: (capability) => alerts.filter(({ data }) => data.capability === capability) };
}

describe("the alert for dead letters", () => {
  const [alertQuietMs, maxDeadLetters] = [1500, 70];
  const setUp = useTwoRouters({ alertQuietMs, maxDeadLetters });

  test("comes once for each capability in the quiet time, and then counts every letter since", async () => {
    const { fail, alertsOf } = await watchAlerts(setUp);
    const [{ taskId }] = await fail("work");
    await expect.poll(() => alertsOf("work")).toHaveLength(1);
    expect(alertsOf("work")[0]).toMatchObject({
      topic: "reach.alert.dead_letters",
      publisher: "reach",
      data: {
        count: 1,
        example: { taskId, reason: "HANDLER_FAILED", message: "broken" },
        message: '"work" has 1 new dead letter',
        nextStep: expect.stringContaining("reach dead-letters"),
      },
    });
    for (let round = 0; round < 5; round++) await Promise.all([fail("work", 10), fail("其他: *", 2)]);
    await expect.poll(() => [sum(alertsOf("work")), sum(alertsOf("其他: *"))]).toEqual([51, 10]);
    const times = alertsOf("work").map(({ publishedAt }) => publishedAt.getTime());
    // Each replica estimates the store's clock.
    for (const [before, time] of times.slice(1).entries())
      expect(time - times[before]).toBeGreaterThan(alertQuietMs / 2);
  });

  test("that is still owed when every router stops comes once one is back", async () => {
    const { mesh, fail, alertsOf } = await watchAlerts(setUp);
    await fail("work");
    await expect.poll(() => alertsOf("work")).toHaveLength(1);
    await fail("work", 4);
    onTestFinished(() => mesh.startRouter(0));
    await Promise.all([mesh.stopRouter(0), mesh.stopRouter(1)]);
    await mesh.startRouter(1);
    await expect.poll(() => sum(alertsOf("work"))).toBe(5);
  });

  test("says when the list is at its cap, past which the oldest go", async () => {
    const { caller, fail, alertsOf } = await watchAlerts(setUp);
    await fail("其他: *", 5);
    await fail("work", maxDeadLetters);
    await expect.poll(async () => (await caller.deadLetters.list()).total).toBe(maxDeadLetters);
    expect((await caller.deadLetters.list({ capability: "其他: *" })).letters).toEqual([]);
    await expect.poll(() => alertsOf("work").at(-1)?.data.message).toContain("the list is full at 70");
  });
});

describe("a dead letter", () => {
  const setUp = useTwoRouters({ historyRetentionMs: 500, reconcileMs: 200 });

  test("goes when history does", async () => {
    const { caller, fail } = await watchAlerts(setUp);
    await fail("work");
    await expect.poll(() => caller.deadLetters.list()).toMatchObject({ letters: [], total: 0 });
  });
});
