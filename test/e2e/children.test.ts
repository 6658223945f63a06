import { PermanentError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { aborted, collect, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters({ maxHops: 3 });
const echo = (input) => input;
const hang = (_, task) => aborted(task.signal);
const ownId = (_, task) => task.id;

describe("a child", () => {
  test("is in its parent's tree, whichever way the handler starts it", async () => {
    const { caller, host, serve } = await scene();
    await serve(
      {
        echo,
        parent: async (_, { call, submit }) => [
          await call("echo", 1),
          await (await submit("echo", 2)).result(),
          await host.call("echo", 3),
          await (await caller.submit("echo", 4)).result(),
          (await collect(host.stream("echo", 5))).at(-1).data.output,
          await (await host.submitMany([{ capability: "echo", input: 6 }]))[0].result(),
        ],
      },
      { concurrency: 1 },
    );
    const handle = await caller.submit("parent", null, { labels: { order: "1" } });
    expect(await handle.result()).toEqual([1, 2, 3, 4, 5, 6]);
    const { id, traceId } = await handle.get();
    const child = { parentId: id, rootId: id, traceId, hops: 1, caller: "worker", labels: { order: "1" } };
    expect((await caller.tasks({ rootId: id, capability: "echo" })).tasks).toMatchObject(Array(6).fill(child));
    expect((await caller.tasks({ traceId })).tasks).toHaveLength(7);
  });

  test("is not what a detached call makes, nor a call in another namespace", async () => {
    const { caller, host, join, namespace, serve } = await scene();
    const abroad = await join({ namespace: `${namespace}-abroad` });
    await abroad.serve({ name: "foreigner", capabilities: { ownId } });
    await serve({
      hang,
      parent: async () => [(await host.submit("hang", null, { detached: true })).id, await abroad.call("ownId")],
    });
    const [detached, foreign] = await caller.call("parent");
    await untilState(caller.task(detached), "running");
    const root = { parentId: undefined, hops: 0 };
    expect([await caller.task(detached).get(), await abroad.task(foreign).get()]).toMatchObject([root, root]);
  });

  test("is not what an agent's own streams make, though a handler opened them", async () => {
    const { caller, host, serve } = await scene();
    const heard = gate();
    await serve({
      ownId,
      spawn: async () => {
        await host.serve({ name: "inner", capabilities: {}, onBroadcast: () => heard.open(host.call("ownId")) });
      },
    });
    await caller.call("spawn");
    await caller.broadcast();
    expect((await caller.task(await heard.opened).get()).parentId).toBeUndefined();
  });

  test("has its parent's context entry, unless it is given another or null", async () => {
    const { caller, serve } = await scene();
    const [first, second] = await Promise.all(["first", "second"].map((content) => caller.context.write({ content })));
    await serve({
      read: (_, task) => task.context?.content,
      parent: (_, task) =>
        Promise.all([undefined, second.id, null].map((context) => task.call("read", 0, { context }))),
    });
    expect(await caller.call("parent", null, { context: first.id })).toEqual(["first", "second", null]);
  });

  test("is rejoined by a retried parent, by its key or by its call and occurrence", async () => {
    const { caller, serve } = await scene();
    const runs = [];
    const seen = [];
    await serve({
      child: (_, task) => runs.push(task.id) && task.id,
      parent: async (_, task) => {
        const keyed = () => task.call("child", "a", { key: "订单" });
        seen.push(await Promise.all([task.call("child", "a"), task.call("child", "a"), keyed(), keyed()]));
        if (task.attempt === 1) throw new Error("once more");
      },
    });
    await caller.call("parent");
    expect(seen[1]).toEqual(seen[0]);
    expect(seen[0][3]).toBe(seen[0][2]);
    expect(runs.toSorted()).toEqual(seen[0].slice(0, 3).sort());
  });

  test("conflicts when its key is used again with other input", async () => {
    const { caller, serve } = await scene();
    await serve({
      echo,
      parent: async (_, task) => [await task.call("echo", 1, { key: "k" }), await task.call("echo", 2, { key: "k" })],
    });
    expect((await failureOf(caller.call("parent"))).cause).toMatchObject({ reason: "IDEMPOTENCY_CONFLICT" });
  });

  test("outlives an attempt that is aborted, even if it was given that attempt's signal", async () => {
    const { caller, serve } = await scene();
    const [started, finish, interrupted] = [gate(), gate(), gate()];
    await caller.serve({
      name: "helper",
      capabilities: { child: (_, task) => started.open() ?? finish.opened.then(() => task.attempt) },
    });
    const parent = (_, task) => {
      const first = task.call("child", null, { signal: task.signal });
      first.catch(interrupted.open);
      return first;
    };
    const leaving = await serve({ parent });
    const handle = await caller.submit("parent");
    await started.opened;
    await leaving.close({ timeoutMs: 0 });
    expect((await interrupted.opened).reason).toBe("CANCELED");
    await serve({ parent });
    await untilState(handle, "suspended");
    finish.open();
    expect(await handle.result()).toBe(1);
    expect((await caller.tasks({ capability: "child" })).tasks).toHaveLength(1);
  });

  test("cannot be started once its parent's handler has ended", async () => {
    const { caller, serve } = await scene();
    const kept = gate();
    await serve({ echo, parent: (_, task) => kept.open(task) });
    await caller.call("parent");
    const error = await failureOf((await kept.opened).call("echo"));
    expect(error).toMatchObject({ reason: "CANCELED", message: expect.stringContaining("detached") });
  });
});

describe("a parent", () => {
  test("is suspended while it waits, with its slot free and its clock stopped", async () => {
    const { caller, serve } = await scene();
    const [childDone, parentDone] = [gate(), gate()];
    await caller.serve({ name: "helper", capabilities: { child: () => childDone.opened } });
    await serve({ hang, parent: (_, task) => task.call("child").then(() => parentDone.opened) }, { concurrency: 1 });
    const handle = await caller.submit("parent", null, { timeoutMs: 2_000, maxAttempts: 1 });
    await untilState(handle, "suspended");
    expect((await handle.get()).waitingFor.reason).toBe("children");
    const longer = await failureOf(caller.call("hang", null, { timeoutMs: 2_100, maxAttempts: 1 }));
    expect(longer.reason).toBe("TIMED_OUT");
    childDone.open();
    await untilState(handle, "running");
    parentDone.open("done");
    expect(await handle.result()).toBe("done");
  });

  test("can call its own agent at concurrency 1, down to the hop limit", async () => {
    const { caller, serve } = await scene();
    await serve({ down: async (n, task) => (n === 0 ? 0 : 1 + (await task.call("down", n - 1))) }, { concurrency: 1 });
    expect(await Promise.all([caller.call("down", 3), caller.call("down", 3)])).toEqual([3, 3]);
    let error = await failureOf(caller.call("down", 4));
    while (error.cause) error = error.cause;
    expect(error.reason).toBe("HOP_LIMIT");
  });

  test.each([
    ["failure", "refuse", { reason: "HANDLER_FAILED", code: "NO", taskId: expect.any(String) }],
    ["timeout", "hang", { reason: "TIMED_OUT" }],
    ["refusal", "unheard-of", { reason: "UNKNOWN_CAPABILITY" }],
  ])("fails for good with an uncaught child's %s as its cause", async (_, child, cause) => {
    const { caller, serve } = await scene();
    await serve({
      hang,
      refuse: () => Promise.reject(new PermanentError("no", { code: "NO" })),
      parent: (_, task) => task.call(child, null, { maxAttempts: 1, timeoutMs: child === "hang" ? 20 : undefined }),
    });
    const error = await failureOf(caller.call("parent"));
    expect(error).toMatchObject({ reason: "HANDLER_FAILED", retryable: false, cause });
    expect(await caller.task(error.taskId).get()).toMatchObject({ capability: "parent", attempts: [{}] });
  });

  test("is retried when it only tires of waiting, and rejoins its child", async () => {
    const { caller, serve } = await scene();
    const finish = gate();
    await serve({
      child: () => finish.opened,
      parent: async (_, task) => {
        const child = await task.submit("child");
        if (task.attempt > 1) finish.open("done");
        return child.result({ signal: task.attempt === 1 ? AbortSignal.timeout(10) : undefined });
      },
    });
    expect(await caller.call("parent")).toBe("done");
  });

  test("takes its whole tree with it when it is canceled", async () => {
    const { caller, serve } = await scene();
    const [started, stopped] = [gate(), gate()];
    await serve({
      leaf: (_, task) => started.open() ?? aborted(task.signal).then(stopped.open),
      branch: (_, task) => task.call("leaf"),
      root: async (_, task) => {
        const [delayed, branch] = [task.call("leaf", null, { delayMs: 600_000 }), task.call("branch")];
        return [await delayed, await branch];
      },
    });
    const handle = await caller.submit("root");
    await started.opened;
    await handle.cancel();
    expect((await stopped.opened).reason).toBe("CANCELED");
    const states = async () => (await caller.tasks({ rootId: handle.id })).tasks.map(({ state }) => state);
    await expect.poll(states).toEqual(Array(4).fill("canceled"));
  });

  test("leaves no child running when it succeeds", async () => {
    const { caller, serve } = await scene();
    await serve({ hang, parent: async (_, task) => (await task.submit("hang")).id });
    expect((await failureOf(caller.task(await caller.call("parent")).result())).reason).toBe("CANCELED");
  });
});

test("children that differ only in their entry keep their own results when a retry asks in another order", async () => {
  const { caller, serve } = await scene();
  const entries = await Promise.all(["A", "B"].map((content) => caller.context.write({ content })));
  await serve({
    read: (_, task) => task.context.content,
    async parent(_, task) {
      const ordered = task.attempt === 1 ? entries : entries.toReversed();
      const contents = await Promise.all(ordered.map(({ id }) => task.call("read", null, { context: id })));
      if (task.attempt === 1) throw new Error("again");
      return contents;
    },
  });
  expect(await caller.call("parent")).toEqual(["B", "A"]);
});

test("a retried parent rejoins a child that would no longer be admitted", async () => {
  const { caller, serve } = await scene();
  const first = await serve({ child: () => "done" }, { name: "retired" });
  await serve({
    async parent(_, task) {
      const output = await task.call("child");
      if (task.attempt > 1) return output;
      await first.close();
      await caller.forgetCapability("child");
      await expect
        .poll(() => caller.submit("child", null, { detached: true }).catch(({ reason }) => reason))
        .toBe("UNKNOWN_CAPABILITY");
      throw new Error("again");
    },
  });
  expect(await caller.call("parent")).toBe("done");
});

test("code that outlives its handler can read, and can write once it is detached", async () => {
  const { caller, host, serve } = await scene();
  const ended = gate();
  let later: Promise<unknown>;
  await serve({
    start() {
      later = ended.opened.then(async () => {
        const { reason } = await failureOf(host.context.write({ content: 1 }));
        const { id } = await host.context.write({ content: 2 }, { detached: true });
        return [reason, (await host.context.get(id)).taskId, (await host.agents()).length];
      });
    },
  });
  await caller.call("start");
  ended.open();
  expect(await later).toEqual(["CANCELED", undefined, 1]);
});
