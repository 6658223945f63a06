import { setTimeout as sleep } from "node:timers/promises";
import { RegistryService } from "@agent-reach/protocol/registry";
import { describe, expect, onTestFinished, test } from "vitest";
import { bareClient, cardOf } from "../support/bare-stubs.ts";
import { attemptOutcomes, liveInstances, proxyTo, resultsOf, upTo } from "../support/fault-scenes.ts";
import { startSquarer } from "../support/squaring-process.ts";
import { aborted, untilState, useTwoRouters } from "../support/two-routers.ts";

const square = ({ n }) => n * n;
const squares = (count: number, rest = {}) => upTo(count).map((n) => ({ capability: "square", input: { n, ...rest } }));

describe("a silence that outlasts the lease", () => {
  const setUp = useTwoRouters({ heartbeatMs: 200, leaseMs: 1500, leaseMarginMs: 300, reconnectGraceMs: 500 });
  /** Room for a loaded machine, and still short of the default lease and of every other timeout. */
  const inTime = { timeout: 12_000 };

  async function expectMoved(handles, from: string, to: string) {
    const tasks = () => Promise.all(handles.map((handle) => handle.get()));
    await expect.poll(async () => (await tasks()).every(({ state }) => state === "succeeded"), inTime).toBe(true);
    for (const { input, output, attempts } of await tasks()) {
      expect(output).toBe(square(input));
      expect(attempts[0]).toMatchObject({ instance: from, outcome: "lost", error: { reason: "AGENT_LOST" } });
      expect(attempts.at(-1)).toMatchObject({ instance: to, outcome: "succeeded" });
    }
  }

  test("on the task stream alone makes the agent unhealthy, and then reconnect and do all its work", async () => {
    const { mesh, caller, join } = await setUp();
    const proxy = await proxyTo(mesh.urls[1]);
    const host = await join({ url: proxy.url });
    const ran = [];
    const agent = await host.serve({
      name: "squarer",
      concurrency: 20,
      capabilities: { square: (input) => ran.push(input.n) && square(input) },
    });
    // Timers fire in order, so this one sees even the shortest wait before a reconnect.
    const health = [agent.healthy];
    const sampler = setInterval(() => health.at(-1) === agent.healthy || health.push(agent.healthy), 5);
    onTestFinished(() => clearInterval(sampler));

    proxy.freeze("existing");
    const [handles, listed] = await Promise.all([caller.submitMany(squares(20)), host.agents()]);
    expect(listed).toMatchObject([{ id: agent.id }]);

    await expect.poll(() => health.slice(0, 3), inTime).toEqual([true, false, true]);
    expect(await resultsOf(handles)).toEqual(upTo(20).map((n) => n * n));
    expect(ran.toSorted((a, b) => a - b)).toEqual(upTo(20));
  });

  test("of a stopped process moves its tasks and closes its connections; woken, it gives them up", async () => {
    const { mesh, namespace, caller, serve } = await setUp();
    const proxy = await proxyTo(mesh.urls[1]);
    const frozen = await startSquarer([proxy.url], namespace);
    const handles = await caller.submitMany(squares(5, { hold: true }));
    const ids = handles.map(({ id }) => id).sort();
    await expect.poll(() => frozen.tasks("holding")).toEqual(ids);
    const rescuer = await serve({ square });
    expect(proxy.openAtTarget()).toBeGreaterThan(0);

    frozen.signal("SIGSTOP");
    await expectMoved(handles, frozen.id, rescuer.id);
    await expect.poll(proxy.openAtTarget, inTime).toBe(0);
    expect(await caller.agents({ name: "squarer" })).toMatchObject([{ id: frozen.id, status: "gone" }]);

    frozen.signal("SIGCONT");
    await expect.poll(() => frozen.tasks("aborted"), inTime).toEqual(ids);
    expect(await caller.call("square", { n: 7 }, { instance: frozen.id })).toBe(49);
  });

  test("in a black hole is noticed at both ends, and the tasks move", async () => {
    const { mesh, caller, join, serve } = await setUp();
    const proxy = await proxyTo(mesh.urls[1]);
    const host = await join({ url: proxy.url });
    const [aborts, troubles] = [[], []];
    const cutOff = await host.serve({
      name: "squarer",
      capabilities: {
        async square(_input, { signal }) {
          aborts.push(aborted(signal));
          await aborts.at(-1);
          return "too late";
        },
      },
      onError: ({ reason }) => troubles.push(reason),
    });
    const handles = await caller.submitMany(squares(5));
    await expect.poll(() => aborts.length).toBe(5);
    const rescuer = await serve({ square });
    expect(proxy.openAtTarget()).toBeGreaterThan(0);

    proxy.freeze();
    await expect.poll(() => cutOff.healthy, inTime).toBe(false);
    await expectMoved(handles, cutOff.id, rescuer.id);
    expect(await liveInstances(caller, "squarer")).toEqual([]);
    // The agent goes on dialling, so the router must also drop connections on which nothing was ever said.
    await expect.poll(proxy.openAtTarget).toBe(0);
    await expect.poll(() => troubles).toEqual(["UNAVAILABLE"]);

    proxy.thaw();
    expect((await Promise.all(aborts)).map(({ reason }) => reason)).toEqual(Array(5).fill("CANCELED"));
    await expect.poll(() => liveInstances(caller, "squarer")).toEqual([cutOff.id]);
    expect(await resultsOf(handles)).toEqual([0, 1, 4, 9, 16]);
  });
});

describe("an idle fleet", () => {
  const limits = { heartbeatMs: 200, leaseMs: 1500, leaseMarginMs: 300, reconnectGraceMs: 200 };
  const setUp = useTwoRouters({ ...limits, largeFleetSize: 1, restAfterMs: 200 });
  const rests = (agent) => agent.all("restMs").filter(Boolean);
  const heartbeats = (agent) => agent.all("heartbeat").filter(Boolean).length;
  const attachIdler = (client) => client.attach(cardOf("idler", "square"), { hello: { features: ["rest"] } });
  /** Well short of the rests of 20 s, so nothing can be owed to their running out. */
  const inTime = { timeout: 12_000 };

  /** The agents that know nothing of rests make the fleet large. */
  async function restingFleet(client) {
    const unaware = await Promise.all(upTo(100).map(() => client.attach(cardOf("unaware", "other"))));
    const idlers = await Promise.all(upTo(3).map(() => attachIdler(client)));
    await expect.poll(() => idlers.every((agent) => rests(agent).length > 0)).toBe(true);
    return { unaware, idlers };
  }

  test("rests only while it is large, is asked between rests, and reports its vitals", async () => {
    const { mesh, namespace, serve } = await setUp();
    const client = bareClient(mesh.urls[1], { namespace });
    const idler = await attachIdler(client);
    idler.send({ vitals: { cpu: Number.NaN, memory: 7 } });
    await expect.poll(() => heartbeats(idler)).toBeGreaterThan(2);
    expect(rests(idler)).toEqual([]);

    await serve({ square });
    await expect.poll(() => rests(idler).length).toBeGreaterThan(1);
    expect(heartbeats(idler)).toBeGreaterThan(3);
    const [bare, sdk] = (await client.unary(RegistryService.method.listInstances, {})).instances;
    expect(bare.vitals).toMatchObject({ cpu: 0, memory: 1 });
    expect(sdk.vitals).toSatisfy(({ cpu, memory }) => cpu > 0 && cpu <= 1 && memory > 0 && memory < 1);
  });

  test("keeps its leases and takes work as it rests, and a dead instance loses its task within the usual lease", async () => {
    const { mesh, namespace, caller, join } = await setUp();
    const client = bareClient(mesh.urls[1], { namespace });
    const { unaware, idlers } = await restingFleet(client);
    const [dead, ...others] = idlers;
    const asked = others.map(heartbeats);
    const proxy = await proxyTo(mesh.urls[1]);
    const agent = await (await join({ url: proxy.url })).serve({ name: "squarer", capabilities: { square } });
    const dialled = proxy.accepted();

    dead.answerHeartbeats(false);
    const handle = await caller.submit("square", { n: 2 }, { instance: dead.id, maxAttempts: 1 });
    await expect.poll(() => attemptOutcomes(handle), inTime).toEqual(["lost"]);

    const silentMs = async () => Date.now() - (await caller.agents({ name: "squarer" }))[0].lastSeenAt.getTime();
    await expect.poll(silentMs).toBeGreaterThan(limits.leaseMs + 200);
    expect(await caller.call("square", { n: 3 }, { instance: agent.id })).toBe(9);
    expect(proxy.accepted()).toBe(dialled);
    expect(others.map(heartbeats)).toEqual(asked);
    expect(await liveInstances(caller, "idler")).toHaveLength(others.length);
    expect(unaware.flatMap(rests)).toEqual([]);
    expect(await liveInstances(caller, "unaware")).toHaveLength(unaware.length);
  });

  test("whose router goes keeps the rests that it was given, except an instance that was given work", async () => {
    const { mesh, namespace, caller } = await setUp();
    const [worker, ...others] = (await restingFleet(bareClient(mesh.urls[1], { namespace }))).idlers;
    const handle = await caller.submit("square", { n: 2 }, { instance: worker.id, maxAttempts: 1 });
    await worker.accept(handle.id);
    await expect.poll(() => caller.agents({ status: ["busy"] })).toHaveLength(1);

    await mesh.stopRouter(1);
    onTestFinished(() => mesh.startRouter(1));
    await expect.poll(() => attemptOutcomes(handle), inTime).toEqual(["lost"]);
    expect(await liveInstances(caller, "idler")).toHaveLength(others.length);
  });
});

// Here the lease and the tasks' timeouts are longer than a test may last, so nothing can be owed to them.
describe("within the lease", () => {
  const quietMs = 2500;
  const setUp = useTwoRouters({
    heartbeatMs: 2000,
    leaseMs: 600_000,
    leaseMarginMs: 600_000 - quietMs,
    reconnectGraceMs: 600_000,
    acceptTimeoutMs: 500,
  });

  test("a task runs at once after a proxy has killed the idle streams of its caller and its agent", async () => {
    const { mesh, join } = await setUp();
    const proxies = await Promise.all(mesh.urls.map(proxyTo));
    const [caller, host] = await Promise.all(proxies.map(({ url }) => join({ url })));
    let runs = 0;
    await host.serve({ name: "squarer", capabilities: { square: (input) => ++runs && square(input) } });
    const dialled = proxies.map((proxy) => proxy.accepted());

    const streamTimeoutMs = 700;
    for (const proxy of proxies) proxy.closeIdleAfter(streamTimeoutMs);
    await sleep(3 * streamTimeoutMs);
    await expect.poll(() => proxies.map((proxy, i) => proxy.accepted() > dialled[i])).toEqual([true, true]);

    expect(await caller.call("square", { n: 3 })).toBe(9);
    expect(runs).toBe(1);
  });

  test("a dropped assignment never shows as running, and is offered again with no attempt spent", async () => {
    const { mesh, namespace, caller } = await setUp();
    const agent = await bareClient(mesh.urls[1], { namespace }).attach(cardOf("bare", "square"));
    const handle = await caller.submit("square", { n: 3 }, { maxAttempts: 1 });
    const dropped = await agent.assignmentOf(handle.id);
    const firstSeen = (await handle.get()).state;
    const again = agent.accept(handle.id, 2);

    const states = new Set([firstSeen]);
    while (agent.all("assignments").length === 1) {
      const { state, attempts } = await handle.get();
      if (attempts.length === 1) states.add(state);
    }
    expect(states).not.toContain("running");
    expect((await again).fence).not.toBe(dropped.fence);
    await agent.abortOf(dropped);

    await untilState(handle, "running");
    agent.answer(await again, "9");
    expect(await handle.result()).toBe(9);
    expect(await attemptOutcomes(handle)).toEqual(["released", "succeeded"]);
  });

  test("an instance near its end gets no new work until it is heard from", async () => {
    const { mesh, namespace, caller, host, serve } = await setUp();
    await serve({ square }, { version: "1.0.0" });
    // As the newest version, it would otherwise be given everything.
    const quiet = await bareClient(mesh.urls[1], { namespace }).attach(cardOf("quiet", "square", { version: "2.0.0" }));
    quiet.answerHeartbeats(false);
    await sleep(quietMs + 200);

    const pinned = await caller.submit("square", { n: 5 }, { instance: quiet.id });
    for (const client of [caller, host]) {
      const results = client.submitMany(squares(5)).then(resultsOf);
      expect(await Promise.race([results, quiet.until(() => quiet.all("assignments")[0])])).toEqual([0, 1, 4, 9, 16]);
    }
    expect(quiet.all("assignments")).toEqual([]);
    expect(await liveInstances(caller, "quiet")).toEqual([quiet.id]);

    quiet.answerHeartbeats(true);
    quiet.answer(await quiet.assignmentOf(pinned.id), "25");
    expect(await pinned.result()).toBe(25);
  });
});
