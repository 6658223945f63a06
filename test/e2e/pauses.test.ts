import { describe, expect, test } from "vitest";
import { formatPauses } from "../../services/router/src/controls/pauses.ts";
import { keys } from "../../services/router/src/keys.ts";
import { onStoreOpened } from "../support/opened-stores.ts";
import { failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const stores = [];
onStoreOpened((store) => stores.push(store));
const setUp = useTwoRouters({ reconnectGraceMs: 200 });
const stateOf = async (handle) => (await handle.get()).state;
const targetsOf = (pauses) => pauses.map(({ target }) => target);

describe("pause and resume", () => {
  test("a paused capability starts nothing new, while what runs and other capabilities go on", async () => {
    const { caller, host, serve } = await setUp();
    const release = gate();
    await serve({ work: async (input) => (await release.opened) ?? input, other: () => "other" });
    const running = await caller.submit("work", 1);
    await untilState(running, "running");

    const paused = await caller.pause({ capability: "work" });
    expect(paused).toMatchObject({ target: { capability: "work" }, pausedBy: "tester", changed: true, warnings: [] });
    expect(await host.pause({ capability: "work" })).toEqual({ ...paused, changed: false });
    const held = await host.submit("work", 2);
    release.open();
    expect(await running.result()).toBe(1);
    expect(await caller.call("other")).toBe("other");
    expect(await held.get()).toMatchObject({ state: "queued", attempts: [] });

    expect(await caller.resume({ capability: "work" })).toMatchObject({
      ended: { pausedBy: "tester" },
      stillHeldBy: [],
    });
    expect(await held.result()).toBe(2);
    expect(await host.resume({ capability: "work" })).toEqual({ ended: undefined, stillHeldBy: [] });
    expect(await host.pauses()).toEqual([]);
  });

  test("past 1,000 pauses only everything can be paused, until one is resumed", async () => {
    const { caller, namespace } = await setUp();
    // Stored at once, since each pause rewrites them all.
    const earlier = Array.from({ length: 999 }, (_, n) => ({ kind: "capability", name: `${n}`, by: "tester", at: 1 }));
    const put = { op: "put", key: keys.pauses, version: 1, value: formatPauses(earlier) };
    await stores[0].commit(namespace, [{ guards: [], writes: [put] }]);
    expect(await caller.pause({ capability: "last" })).toMatchObject({ changed: true });

    expect(await failureOf(caller.pause({ agent: "worker" }))).toMatchObject({
      reason: "TOO_LARGE",
      message: expect.stringContaining("1000 pauses"),
    });
    expect(await caller.pause({ capability: "0" })).toMatchObject({ changed: false });
    expect(await caller.pause({ everything: true })).toMatchObject({ changed: true });
    await caller.resume({ everything: true });
    await caller.resume({ capability: "0" });
    expect(await caller.pause({ agent: "worker" })).toMatchObject({ changed: true });
  });

  test.each([{ capability: "work" }, { agent: "worker" }, { everything: true }])(
    "once the pause of %j has answered, no replica claims another task",
    async (target) => {
      const { caller, host, serve } = await setUp();
      const started = new Set();
      const capabilities = { work: (_, task) => void started.add(task.id) };
      await Promise.all([serve(capabilities, { concurrency: 1 }), caller.serve({ name: "worker", capabilities })]);
      const handles = [];
      for (let round = 0; round < 5; round++) {
        const before = caller.submitMany(Array(30).fill({ capability: "work" }));
        await caller.pause(target);
        const after = await host.submitMany(Array(3).fill({ capability: "work" }));
        handles.push(...(await before), ...after);
        const busy = { state: ["assigned", "running"] };
        await expect.poll(async () => (await caller.tasks(busy)).tasks).toEqual([]);
        expect(after.filter(({ id }) => started.has(id))).toEqual([]);
        expect(await Promise.all(after.map(stateOf))).toEqual(["queued", "queued", "queued"]);
        await host.resume(target);
      }
      await Promise.all(handles.map((handle) => handle.result()));
      expect(started.size).toBe(165);
    },
  );

  test("a paused agent's work goes to other agents", async () => {
    const { caller, serve } = await setUp();
    await serve({ work: () => "old" }, { name: "旧" });
    await serve({ work: () => "new" }, { name: "new" });
    await caller.pause({ agent: "旧" });
    const pinned = await caller.submit("work", null, { agent: "旧" });
    expect(new Set(await Promise.all(Array.from({ length: 20 }, () => caller.call("work"))))).toEqual(new Set(["new"]));
    await caller.resume({ agent: "旧" });
    expect(await pinned.result()).toBe("old");
  });

  test("a paused trace holds its later children and no other task, named by a task or by its own id", async () => {
    const { caller, host, serve } = await setUp();
    const proceed = gate();
    const children = 300;
    await serve({
      async parent(_, task) {
        await proceed.opened;
        return (await Promise.all(Array.from({ length: children }, (_, n) => task.call("child", n)))).length;
      },
      child: (input) => input,
    });
    const parent = await caller.submit("parent");
    await untilState(parent, "running");
    const { traceId } = await parent.get();
    expect(await caller.pause({ trace: traceId })).toMatchObject({ target: { trace: traceId }, changed: true });
    expect(await caller.pause({ trace: parent.id })).toMatchObject({ target: { trace: traceId }, changed: false });
    proceed.open();
    const waiting = async () => (await caller.tasks({ traceId, state: "waiting", limit: 1000 })).tasks;
    await expect.poll(async () => (await waiting()).length).toBe(children);
    const [child] = await waiting();
    expect(child).toMatchObject({ waitingFor: { reason: "paused" }, attempts: [] });
    expect(await caller.call("child", "apart")).toBe("apart");

    expect((await host.resume({ trace: child.id })).ended.target).toEqual({ trace: traceId });
    expect(await parent.result()).toBe(children);
  });

  test("a task that was queued before its trace was paused does not start, and a resume says what still holds it", async () => {
    const { caller, host, serve } = await setUp();
    await serve({ work: () => "done", other: () => {} });
    await serve({ apart: () => {} }, { name: "bystander" });
    const [everything, capability, agent] = [{ everything: true }, { capability: "work" }, { agent: "worker" }];
    await Promise.all([caller.pause(everything), host.pause(capability), caller.pause({ agent: "bystander" })]);
    await caller.pause(agent);
    const handle = await caller.submit("work");
    await caller.pause({ trace: handle.id });
    expect(await host.pauses()).toHaveLength(5);

    expect(targetsOf((await host.resume(capability)).stillHeldBy)).toEqual([everything, agent]);
    expect(await host.resume({ capability: "other" })).toMatchObject({ ended: undefined, stillHeldBy: { length: 2 } });
    expect((await host.resume(everything)).stillHeldBy).toHaveLength(3);
    expect((await host.resume(agent)).stillHeldBy).toEqual([]);
    await untilState(handle, "waiting");
    expect((await handle.get()).attempts).toEqual([]);
    await caller.resume({ trace: handle.id });
    expect(await handle.result()).toBe("done");
  });

  test("a name that matches nothing is told, and its pause holds for an agent that comes later", async () => {
    const { caller, serve, join } = await setUp();
    expect((await caller.pause({ capability: "work" })).warnings).toEqual([
      expect.stringContaining('no agent has offered the capability "work"'),
    ]);
    expect((await caller.pause({ agent: "nobody" })).warnings).toEqual([expect.stringContaining('"nobody"')]);
    for (const trace of ["nothing", "0".repeat(32)]) {
      expect(await failureOf(caller.pause({ trace }))).toMatchObject({ reason: "NOT_FOUND" });
    }
    for (const target of [
      undefined,
      "work",
      {},
      { agent: "a", capability: "b" },
      { everything: false },
      { agnet: "a" },
    ]) {
      expect(await failureOf(caller.pause(target))).toMatchObject({ reason: "INVALID_ARGUMENT" });
    }
    await serve({ work: () => {}, other: () => {} });
    const held = await caller.submit("work");
    await caller.call("other");
    expect(await stateOf(held)).toBe("queued");
    expect(await (await join({ namespace: "elsewhere" })).pauses()).toEqual([]);
  });
});

describe("drain", () => {
  test("an instance on another replica finishes what it has, takes nothing more, and leaves", async () => {
    const { caller, serve } = await setUp();
    const release = gate();
    const leaver = await serve({ work: async () => (await release.opened) ?? "leaver" });
    const running = await caller.submit("work");
    await untilState(running, "running");
    const [{ id }] = await caller.agents();

    expect(await caller.drain(id.slice(0, 4))).toEqual({ instance: id, agent: "worker", status: "draining" });
    expect((await caller.agents())[0].status).toBe("draining");
    const next = await caller.submit("work");
    const left = caller.drain(id, { wait: true });
    await serve({ work: () => "stayer" });
    expect(await next.result()).toBe("stayer");
    release.open();
    expect((await left).status).toBe("gone");
    expect(await running.get()).toMatchObject({ output: "leaver", attempts: { length: 1 } });
    expect(await leaver.closed).toBe("drained");
    expect((await caller.drain(id)).status).toBe("gone");
  });

  test("a prefix that names several instances or none drains nothing", async () => {
    const { caller, serve } = await setUp();
    await Promise.all([serve({ work: () => {} }), serve({ work: () => {} })]);
    const [{ id }] = await caller.agents();
    await expect(caller.drain(id.slice(0, 2))).rejects.toThrow(new RegExp(`2 instances .*${id}.*give more`));
    await expect(caller.drain("worker")).rejects.toThrow(new RegExp(`that is an agent.*${id}`));
    expect(await failureOf(caller.drain("ffff"))).toMatchObject({ reason: "NOT_FOUND" });
    expect((await caller.agents()).map(({ status }) => status)).toEqual(["idle", "idle"]);
  });
});
