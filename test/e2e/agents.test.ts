import { execFile } from "node:child_process";
import { hostname } from "node:os";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { aborted, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters({ heartbeatMs: 500, reconnectGraceMs: 10_000 });
const echo = (input) => input;
const untilStatus = (mesh, status) => expect.poll(async () => (await mesh.agents())[0]?.status).toBe(status);

describe("the registry", () => {
  test("lists each instance with its card, and filters them", async () => {
    const { caller, serve } = await scene();
    const clean = { description: "Trims", examples: ["tidy this", { text: " a " }], idempotent: true };
    const card = { name: "清洁工", version: "1.2.0", description: "Cleans", tags: ["text", "eu"], concurrency: 4 };
    const agent = await serve({ "text.clean": { ...clean, handler: echo } }, { ...card, metadata: { team: [1] } });
    await serve({ echo });
    expect(await caller.agents({ capability: "text.clean" })).toMatchObject([
      {
        ...card,
        id: agent.id,
        metadata: { team: [1] },
        capabilities: [{ ...clean, name: "text.clean", version: "1.2.0" }],
        status: "idle",
        host: hostname(),
        pid: process.pid,
        attachedAt: expect.any(Date),
      },
    ]);
    expect(await caller.agents({ name: "worker" })).toMatchObject([{ version: "0.0.0", concurrency: 10 }]);
    expect(await caller.agents({ tags: ["eu", "text"] })).toHaveLength(1);
    expect(await caller.agents({ status: ["gone", "draining"] })).toEqual([]);
  });

  test("tells a watcher who is there, and who joins and leaves", async () => {
    const { caller, serve } = await scene();
    await serve({ echo }, { name: "early" });
    const seen = [];
    for await (const { name, status } of caller.watchAgents({ capability: "echo" })) {
      seen.push(`${name} ${status}`);
      if (seen.length === 1) {
        await serve({ other: echo }, { name: "unwatched" });
        await (await serve({ echo }, { name: "late" })).close();
      }
      if (status === "gone") break;
    }
    expect(seen[0]).toBe("early idle");
    expect(seen.at(-1)).toBe("late gone");
    expect(seen.join()).not.toContain("unwatched");
  });

  test("keeps a capability after its agents have gone, until it is forgotten", async () => {
    const { caller, serve } = await scene();
    const agents = await Promise.all(["1.0.0", "2.0.0"].map((version) => serve({ echo }, { version })));
    expect(await caller.capabilities()).toMatchObject([
      { name: "echo", version: "2.0.0", agent: "worker", liveInstances: 1 },
      { name: "echo", version: "1.0.0" },
    ]);
    expect((await failureOf(caller.forgetCapability("echo"))).reason).toBe("INVALID_ARGUMENT");
    await Promise.all(agents.map((agent) => agent.close()));
    expect(await caller.capabilities("echo")).toMatchObject(Array(2).fill({ liveInstances: 0 }));
    expect(await caller.forgetCapability("echo", "1.0.0")).toEqual(["1.0.0"]);
    expect(await caller.forgetCapability("echo")).toEqual(["2.0.0"]);
    await expect.poll(() => caller.submit("echo").catch(({ reason }) => reason)).toBe("UNKNOWN_CAPABILITY");
  });
});

describe("serve", () => {
  test.each([
    [{ concurency: 1 }, '"concurrency"'],
    [{ concurrency: 2 ** 32 }, "4294967296"],
    [{ name: undefined }, '"name"'],
    [{ version: "newest" }, "newest"],
    [{ metadata: { n: 1n } }, "metadata"],
    [{ capabilities: { echo: { handle: echo } } }, '"handler"'],
    [{ capabilities: { echo: {} } }, "handler"],
  ])("refuses %o", async (card, words) => {
    const { serve } = await scene();
    const error = await failureOf(serve({ echo }, card));
    expect(error).toMatchObject({ reason: "INVALID_ARGUMENT", message: expect.stringContaining(words) });
  });

  test("gives broadcasts to onBroadcast, and what that throws to onError", async () => {
    const { caller, serve } = await scene();
    const trouble = gate();
    await serve({ echo }, { onBroadcast: ({ data }) => Promise.reject(new Error(data)), onError: trouble.open });
    await caller.broadcast("heard");
    expect(await trouble.opened).toMatchObject({ reason: "HANDLER_FAILED", message: "heard" });
  });

  test("onBroadcast can await the closing of its own agent, which then drains", async () => {
    const { caller, serve } = await scene();
    const [started, begun] = [gate(), gate()];
    const work = () => {
      started.open();
      return begun.opened;
    };
    const agent = await serve({ work }, { onBroadcast: () => agent.close().then(() => begun.open(agent.healthy)) });
    const handle = await caller.submit("work");
    await started.opened;
    await caller.broadcast();
    expect(await begun.opened).toBe(true);
    expect(await handle.result()).toBe(true);
    expect(await agent.closed).toBe("closed");
  });

  test("what onBroadcast leaves behind waits for the whole of a close", async () => {
    const { caller, serve } = await scene();
    const closed = gate();
    const close = () => agent.close().then(() => closed.open(agent.healthy));
    const agent = await serve({ echo }, { onBroadcast: () => void setImmediate(close) });
    await caller.broadcast();
    expect(await closed.opened).toBe(false);
  });
});

describe("update", () => {
  test("replaces the parts that it is given, for every router", async () => {
    const { caller, serve } = await scene();
    const agent = await serve({ old: echo }, { version: "1.0.0" });
    await Promise.all([agent.update({ capabilities: { fresh: () => "fresh" } }), agent.update({ tags: ["new"] })]);
    expect(await caller.call("fresh", null, { agentTags: ["new"] })).toBe("fresh");
    expect(await caller.agents()).toMatchObject([
      { id: agent.id, version: "1.0.0", capabilities: [{ name: "fresh" }] },
    ]);
  });

  test("with a card that is refused leaves the agent, and its running tasks, as they were", async () => {
    const { caller, serve } = await scene();
    const finish = gate();
    const agent = await serve({ slow: (_, task) => finish.opened.then(() => task.attempt) });
    const handle = await caller.submit("slow");
    await untilState(handle, "running");
    const error = await failureOf(agent.update({ capabilities: { odd: { input: { type: "text" }, handler: echo } } }));
    expect([error.reason, agent.healthy]).toEqual(["INVALID_ARGUMENT", true]);
    finish.open();
    expect([await handle.result(), await caller.call("slow")]).toEqual([1, 1]);
  });
});

describe("close", () => {
  test("takes no more work and lets handlers finish, as the instance goes from busy to draining to gone", async () => {
    const { caller, serve } = await scene();
    const finish = gate();
    const agent = await serve({ slow: () => finish.opened }, { concurrency: 2 });
    const running = await caller.submit("slow");
    await untilStatus(caller, "busy");
    const closed = agent.close();
    await untilStatus(caller, "draining");
    const late = await caller.submit("slow");
    finish.open("finished");
    await closed;
    expect([await running.result(), agent.healthy]).toEqual(["finished", false]);
    await untilStatus(caller, "gone");
    expect(await late.get()).toMatchObject({ state: "queued", attempts: [] });
    expect((await failureOf(agent.update({ tags: [] }))).message).toContain("closed");
  });

  test("at its deadline aborts handlers and hands their tasks back, spending no attempt", async () => {
    const { caller, serve } = await scene();
    const stopped = gate();
    const agent = await serve({ work: (_, task) => aborted(task.signal).then(stopped.open) });
    const handle = await caller.submit("work", null, { maxAttempts: 1 });
    await untilState(handle, "running");
    await agent.close({ timeoutMs: 50 });
    expect((await stopped.opened).message).toContain("closing");
    await serve({ work: () => "done" });
    expect(await handle.result()).toBe("done");
    expect((await handle.get()).attempts).toMatchObject([{ outcome: "released" }, { outcome: "succeeded" }]);
  });

  test("leaves nothing that keeps a process alive", async () => {
    const { mesh, namespace } = await scene();
    const program = `
      import { connect } from "@agent-reach/sdk";
      const mesh = await connect();
      await mesh.serve({ name: "brief", capabilities: { echo: (input) => input }, onBroadcast() {} });
      const delayed = await mesh.submit("echo", null, { delayMs: 600000 });
      delayed.result().catch(() => {});
      const watching = delayed.watch();
      await watching.next();
      await mesh.watchAgents().next();
      console.log(await mesh.call("echo", mesh.namespace));
      await mesh.close({ timeoutMs: 600000 });`;
    const env = { ...process.env, REACH_URL: mesh.urls.join(), REACH_NAMESPACE: namespace };
    const flags = ["--import=tsx", "--input-type=module", "--eval", program];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, flags, { env, timeout: 100_000 });
    expect({ stdout, stderr }).toEqual({ stdout: `${namespace}\n`, stderr: "" });
  });
});

describe("when its router stops", () => {
  test("an agent moves to another with its running task, and is listed once", async () => {
    const { mesh, caller, serve } = await scene();
    const finish = gate();
    const agent = await serve({ slow: (_, task) => finish.opened.then(() => task.attempt) });
    const handle = await caller.submit("slow");
    await untilState(handle, "running");
    await mesh.stopRouter(1);
    finish.open();
    expect(await handle.result().finally(() => mesh.startRouter(1))).toBe(1);
    expect(await caller.call("slow")).toBe(1);
    expect(await caller.agents()).toMatchObject([{ id: agent.id }]);
  });

  test("with no other, it is unhealthy, says so once and comes back; closing does not wait for that", async () => {
    const { mesh, caller, join } = await scene();
    const stranded = await join({ url: mesh.urls[1] });
    const troubles = [];
    const onError = ({ reason }) => troubles.push(reason);
    const staying = await stranded.serve({ name: "staying", capabilities: { echo }, onError });
    const leaving = await stranded.serve({ name: "leaving", capabilities: {}, onError: () => {} });
    await mesh.stopRouter(1);
    try {
      await expect.poll(() => troubles).toEqual(["UNAVAILABLE"]);
      expect(staying.healthy).toBe(false);
      await leaving.close({ timeoutMs: 600_000 });
    } finally {
      await mesh.startRouter(1);
    }
    await expect.poll(() => staying.healthy).toBe(true);
    expect([await caller.call("echo", 1), troubles]).toEqual([1, ["UNAVAILABLE"]]);
  });
});

test.each(["agent", "mesh"])("a handler may close its own %s, and its result still counts", async (what) => {
  const { caller, host, serve } = await scene();
  const agent = await serve({ stop: () => (what === "agent" ? agent : host).close().then(() => "stopping") });
  expect(await caller.call("stop", null, { maxAttempts: 1, timeoutMs: 20_000 })).toBe("stopping");
  await expect.poll(async () => (await caller.agents())[0].status).toBe("gone");
});
