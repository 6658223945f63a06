import { expect, test } from "vitest";
import { upTo } from "../support/fault-scenes.ts";
import { aborted, failureOf, untilState, useTwoRouters } from "../support/two-routers.ts";

const untakenAlertMs = 750;
const alertQuietMs = 2000;
const setUpMesh = useTwoRouters({ untakenAlertMs, alertQuietMs, reconcileMs: 200 });
const hang = (_input, { signal }) => aborted(signal);

async function setUp(...policies) {
  const scene = await setUpMesh();
  const { caller, host } = scene;
  const text = JSON.stringify(policies.map((fields) => ({ kind: "Policy", ...fields })));
  if (policies.length > 0) for (const client of [caller, host]) await client.config.apply([{ name: "p.json", text }]);
  const alerts = [];
  await caller.subscribe("reach.alert.untaken", (notice) => void alerts.push(notice));
  const on = (capability: string) => alerts.filter(({ data }) => data.capability === capability);
  async function nth(capability: string, index = 0) {
    await expect.poll(() => on(capability).length).toBeGreaterThan(index);
    return on(capability)[index];
  }
  return { ...scene, serve: (offers, card = {}) => scene.serve(offers, { onError() {}, ...card }), alerts, on, nth };
}

test("work that nobody takes raises one alert for its capability in each quiet time, whatever its queues", async () => {
  const { caller, serve, nth } = await setUp();
  await (await serve({ work: hang })).close();
  const handles = await caller.submitMany(upTo(30).map((n) => ({ capability: "work", agent: `agent ${n % 3}` })));
  const [first, second] = [await nth("work"), await nth("work", 1)];
  expect(second).toMatchObject({ publisher: "reach", data: { count: 30, example: { reason: "agent" } } });
  const { example, queuedAt, nextStep } = second.data;
  expect(handles.slice(0, 3).map(({ id }) => id)).toContain(example.taskId);
  expect(nextStep).toContain(`reach why ${example.taskId}`);
  expect(second.data.message).toContain("no live agent");
  expect(first.publishedAt - new Date(queuedAt)).toBeGreaterThanOrEqual(untakenAlertMs);
  // Less a little, for the replicas' estimates of the store's clock.
  expect(second.publishedAt - first.publishedAt).toBeGreaterThan(alertQuietMs - 100);
});

test("none for work that a limit or a pause holds, but one for busy slots and one for an open breaker", async () => {
  const { caller, serve, alerts, nth } = await setUp(
    { capability: "rated", rateLimit: "1/h" },
    { capability: "flowing", rateLimit: "20/s" },
    { capability: "limited", concurrency: 1 },
    { capability: "broken", breaker: { failures: 1, openFor: "1h" } },
  );
  const done = () => 1;
  await serve(
    { rated: done, flowing: done, paused: done, limited: hang, broken: () => Promise.reject(new Error("down")) },
    { concurrency: 100 },
  );
  await serve({ busy: hang }, { name: "narrow", concurrency: 1 });
  await caller.pause({ capability: "paused" });
  await failureOf(caller.call("broken", null, { maxAttempts: 1 }));
  await caller.submitMany(upTo(1500).map(() => ({ capability: "flowing" })));
  await caller.submitMany(
    ["rated", "paused", "limited", "broken", "busy"].flatMap((capability) => [{ capability }, { capability }]),
  );
  expect((await nth("broken")).data.example.reason).toBe("breaker");
  expect((await nth("busy", 1)).data).toMatchObject({ count: 1, example: { reason: "slot" } });
  expect(new Set(alerts.map(({ data }) => data.capability))).toEqual(new Set(["broken", "busy"]));
});

test("the wait counts from when a delay or a dependency ended, and paused work alerts only once resumed", async () => {
  const { caller, serve, on, nth } = await setUp();
  await (await serve({ delayed: hang, dependent: hang, paused: hang, clock: hang })).close();
  await caller.pause({ capability: "paused" });
  const delayed = await caller.submit("delayed", null, { delayMs: 2 * untakenAlertMs });
  const needed = await caller.submit("clock");
  await caller.submitMany([{ capability: "dependent", dependsOn: [needed.id] }, { capability: "paused" }]);
  await nth("clock");
  await untilState(delayed, "queued");
  expect([...on("dependent"), ...on("paused")]).toEqual([]);

  const resumedAt = Date.now();
  await caller.resume({ capability: "paused" });
  await serve({ clock: () => 1 });
  await needed.result();
  const since = async (capability, from) => (await nth(capability)).publishedAt - from;
  expect(await since("delayed", (await delayed.get()).createdAt)).toBeGreaterThanOrEqual(3 * untakenAlertMs);
  expect(await since("dependent", (await needed.get()).endedAt)).toBeGreaterThan(untakenAlertMs - 100);
  // The pause is known only from the looks, which a busy machine may space out.
  expect(await since("paused", resumedAt)).toBeGreaterThan(0);
});

test("it is raised with no agent and no client connected, for a capability that was forgotten since", async () => {
  const { caller, host, join, serve } = await setUpMesh();
  await (await serve({ work: hang })).close();
  await (await caller.subscribe("reach.alert.*", () => {}, { group: "pager" })).close();
  await caller.submit("work", null, { delayMs: 500 });
  await caller.forgetCapability("work");
  await Promise.all([caller.close(), host.close()]);
  await new Promise((resolve) => setTimeout(resolve, 3 * untakenAlertMs));

  const alerts = [];
  await (await join()).subscribe("reach.alert.*", ({ data }) => void alerts.push(data), { group: "pager" });
  await expect
    .poll(() => alerts[0])
    .toMatchObject({ capability: "work", example: { message: expect.stringContaining("forgotten") } });
});
