import { expect, onTestFinished, test } from "vitest";
import { bareClient, cardOf, taskSpec } from "../support/bare-stubs.ts";
import { attemptOutcomes, liveInstances, proxyTo } from "../support/fault-scenes.ts";
import { failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const leaseMs = 3000;
const setUp = useTwoRouters({ heartbeatMs: 250, leaseMs, leaseMarginMs: 500, reconnectGraceMs: leaseMs });
/** Long enough for a wrong eviction to have happened, whether by the lease or by the grace. */
const pastTheLease = { delayMs: leaseMs + 500 };

test("Reconnect: a handler that ends while its agent is between routers ran once, and its result counts", async () => {
  const { mesh, host: caller, join } = await setUp();
  onTestFinished(() => mesh.startRouter(0));
  const [first, second] = await Promise.all(mesh.urls.map(proxyTo));
  const [finish, ended] = [gate(), gate()];
  let runs = 0;
  async function work() {
    runs++;
    await finish.opened;
    setImmediate(ended.open);
    return "kept";
  }
  const agent = await (await join({ url: [first.url, second.url] })).serve({ name: "mover", capabilities: { work } });
  const handle = await caller.submit("work");
  await untilState(handle, "running");

  second.freeze();
  await Promise.all([first.close(), mesh.stopRouter(0)]);
  await expect.poll(() => agent.healthy).toBe(false);
  finish.open();
  await ended.opened;
  second.thaw();

  expect(await handle.result()).toBe("kept");
  expect([runs, await attemptOutcomes(handle)]).toEqual([1, ["succeeded"]]);
  expect(await liveInstances(caller, "mover")).toEqual([agent.id]);
});

test("Reconnect: an agent that came back through another router is not disturbed by the end of its old link", async () => {
  const { mesh, namespace, caller, host } = await setUp();
  const card = cardOf("mover", "work");
  const proxy = await proxyTo(mesh.urls[0]);
  const old = await bareClient(proxy.url, { namespace }).attach(card);
  const running = await caller.submit("work");
  const attempt = await old.accept(running.id);

  proxy.freeze();
  const agent = await bareClient(mesh.urls[1], { namespace }).attach(card, { id: old.id, attempts: [attempt] });
  async function expectInService(options = {}) {
    for (const handle of await Promise.all([caller, host].map((client) => client.submit("work", null, options)))) {
      agent.answer(await agent.assignmentOf(handle.id), '"served"');
      expect(await handle.result()).toBe("served");
    }
    const [{ routerId }] = agent.all("welcome");
    expect(await caller.agents()).toMatchObject([{ id: old.id, routerId, status: "busy" }]);
  }
  await expect.poll(async () => (await caller.agents())[0].status).toBe("busy");
  await expectInService();
  proxy.cut();
  await expectInService();
  await expectInService(pastTheLease);

  agent.answer(attempt, '"kept"');
  expect(await running.result()).toBe("kept");
  expect(await attemptOutcomes(running)).toEqual(["succeeded"]);
});

test("attached agents keep their tasks, get new ones and can change routers while the registry is down", async () => {
  const { mesh, namespace, caller, host, serve } = await setUp();
  onTestFinished(() => Promise.all([mesh.startRegistry(), mesh.startRouter(1)]));
  const finish = gate<string>();
  const agent = await serve({ echo: (input) => input, wait: () => finish.opened });
  const running = await caller.submit("wait");
  await untilState(running, "running");

  await mesh.stopRegistry();
  expect((await failureOf(caller.agents())).reason).toBe("UNAVAILABLE");
  expect(await Promise.all([caller.call("echo", 1), host.call("echo", 2)])).toEqual([1, 2]);
  // It may have been registered through another router just before.
  const unheardOf = bareClient(mesh.urls[0], { namespace }).call(taskSpec("unheard-of"));
  expect(await failureOf(unheardOf)).toMatchObject({
    reason: "UNAVAILABLE",
    message: expect.stringContaining("the registry does not answer"),
  });
  await mesh.stopRouter(1);
  expect(await caller.call("echo", 3, pastTheLease)).toBe(3);

  await mesh.startRegistry();
  await expect.poll(() => liveInstances(caller, "worker")).toEqual([agent.id]);
  expect(await caller.call("echo", 4)).toBe(4);
  finish.open("kept");
  expect(await running.result()).toBe("kept");
  expect(await attemptOutcomes(running)).toEqual(["succeeded"]);
});
