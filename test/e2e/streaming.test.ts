import { PermanentError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { onBusOpened } from "../support/opened-stores.ts";
import { aborted, collect, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

let appends = 0;
onBusOpened((bus) => {
  const append = bus.append.bind(bus);
  bus.append = (log, body) => ++appends && append(log, body);
});
const scene = useTwoRouters({ noAgentMs: 1_000, reconnectGraceMs: 10_000 });
const deltasOf = (events) => events.filter(({ type }) => type === "delta").map(({ data }) => data);
const count = (to, task) => {
  for (let n = 0; n < to; n++) task.emit(n);
  return "counted";
};
const emitAndHang = (_, task) => task.emit(task.id) ?? aborted(task.signal);

describe("stream", () => {
  test("yields states, progress and deltas in order, while the handler runs, and ends with the output", async () => {
    const { caller, serve } = await scene();
    const seen = gate();
    await serve({
      chat: async (_, { progress, emit }) => {
        progress({ done: 0.5 });
        emit("你");
        await seen.opened;
        emit("好");
        return "你好";
      },
    });
    const events = [];
    for await (const event of caller.stream("chat")) {
      events.push(event);
      if (event.type === "delta") seen.open();
    }
    expect(events).toMatchObject([
      { attempt: 0, type: "state", data: { state: "queued" } },
      { attempt: 1, type: "state", data: { state: "running" } },
      { attempt: 1, type: "progress", data: { done: 0.5 } },
      { attempt: 1, type: "delta", data: "你" },
      { attempt: 1, type: "delta", data: "好" },
      { attempt: 1, type: "state", data: { state: "succeeded", output: "你好" } },
    ]);
    expect(events.every(({ seq }, index) => seq > (events[index - 1]?.seq ?? 0))).toBe(true);
  });

  test("keeps every delta of a burst", async () => {
    const { caller, serve } = await scene();
    await serve({ count });
    expect(deltasOf(await collect(caller.stream("count", 5_000)))).toEqual([...Array(5_000).keys()]);
  });

  test("marks each attempt's deltas, and throws the task's error after its final state", async () => {
    const { caller, serve } = await scene();
    await serve({
      fail: (_, task) => {
        task.emit(task.attempt);
        throw task.attempt === 1 ? new Error("again") : new PermanentError("never", { code: "NO" });
      },
    });
    const events = [];
    const read = async () => {
      for await (const event of caller.stream("fail")) events.push(event);
    };
    const error = await failureOf(read());
    expect(error.code).toBe("NO");
    expect(events.at(-1).data).toEqual({ state: "failed", error });
    const deltas = events.filter(({ type }) => type === "delta");
    expect(deltas.at(-1)).toMatchObject({ attempt: 2, data: 2 });
    expect(deltas.map(({ attempt }) => attempt)).toEqual(deltasOf(events));
  });

  test("fails as a call does when there is no agent", async () => {
    const { caller, serve } = await scene();
    await serve({ count });
    expect((await failureOf(collect(caller.stream("count", 1, { agent: "absent" })))).reason).toBe("NO_AGENT");
    expect((await failureOf(collect(caller.stream("nothing")))).reason).toBe("UNKNOWN_CAPABILITY");
  });

  test("cancels its task when the loop is left", async () => {
    const { caller, serve } = await scene();
    await serve({ emitAndHang });
    let id = "";
    for await (const { type, data } of caller.stream("emitAndHang")) {
      if (type !== "delta") continue;
      id = data;
      break;
    }
    await untilState(caller.task(id), "canceled");
  });

  test("cancels its task when aborted, with no wait for the loop's body", async () => {
    const { caller, serve } = await scene();
    await serve({ emitAndHang });
    const controller = new AbortController();
    const read = async () => {
      for await (const { type, data } of caller.stream("emitAndHang", null, { signal: controller.signal })) {
        if (type !== "delta") continue;
        controller.abort("enough");
        await untilState(caller.task(data), "canceled");
      }
    };
    expect(await failureOf(read())).toMatchObject({ reason: "CANCELED", cause: "enough" });
  });
});

describe("watch", () => {
  test("gives the same events through any router, and resumes after any of them", async () => {
    const { caller, host, serve } = await scene();
    await serve({ count });
    const handle = await caller.submit("count", 3);
    const events = await collect(handle.watch());
    expect(deltasOf(events)).toEqual([0, 1, 2]);
    for (const [index, { seq }] of events.entries()) {
      expect(await collect(host.task(handle.id).watch({ after: seq }))).toEqual(events.slice(index + 1));
    }
  });

  test("only stops waiting when aborted, and ends without throwing when the task fails", async () => {
    const { caller, serve } = await scene();
    await serve({ emitAndHang });
    const handle = await caller.submit("emitAndHang");
    await untilState(handle, "running");
    expect((await failureOf(collect(handle.watch({ signal: AbortSignal.timeout(50) })))).reason).toBe("CANCELED");
    expect((await handle.get()).state).toBe("running");
    const watching = collect(handle.watch());
    await handle.cancel();
    expect((await watching).at(-1).data).toMatchObject({ state: "canceled", error: { reason: "CANCELED" } });
  });

  test.each([
    ["watcher", 0],
    ["agent", 1],
  ])("misses and repeats nothing when the %s's router stops", async (_, router) => {
    const { mesh, caller, serve } = await scene();
    const stopped = gate();
    let emitted = 0;
    await serve({
      tick: async (_, task) => {
        const timer = setInterval(() => task.emit(emitted++), 2);
        await stopped.opened.finally(() => clearInterval(timer));
        task.emit(emitted++);
      },
    });
    const events = [];
    for await (const event of (await caller.submit("tick")).watch()) {
      events.push(event);
      if (event.data === 10) mesh.stopRouter(router).then(stopped.open);
    }
    await mesh.startRouter(router);
    expect(deltasOf(events)).toEqual([...Array(emitted).keys()]);
    expect(events.at(-1)).toMatchObject({ attempt: 1, data: { state: "succeeded" } });
  });
});

test("a delta that cannot travel throws in its handler, and harms nothing else", async () => {
  const { caller, serve } = await scene();
  await serve({
    tries: (_, task) =>
      [1n, "x".repeat(5_000_000), "fine"].map((delta) => {
        try {
          return task.emit(delta);
        } catch (error) {
          return error.reason;
        }
      }),
  });
  const events = await collect(caller.stream("tries"));
  expect(deltasOf(events)).toEqual(["fine"]);
  expect(events.at(-1).data.output).toEqual(["INVALID_ARGUMENT", "TOO_LARGE", null]);
});

test("deltas past what an agent can buffer show as a gap, and the newest arrive", async () => {
  const { caller, serve } = await scene();
  const filler = "x".repeat(500_000);
  await serve({
    flood: (_, task) => {
      for (let n = 0; n < 80; n++) task.emit({ n, filler });
    },
  });
  const events = await collect(caller.stream("flood"));
  const [gap, ...otherGaps] = events.filter(({ type }) => type === "gap");
  expect(otherGaps).toEqual([]);
  expect(deltasOf(events).map(({ n }) => n)).toEqual([...Array(80).keys()].slice(gap.data.missed));
});

test("a watch that is not being read holds up no other, and misses nothing", async () => {
  const { caller, serve } = await scene();
  const filler = "x".repeat(10_000);
  const emitted = gate();
  await serve({
    count,
    flood: (_, task) => {
      for (let n = 0; n < 300; n++) task.emit({ n, filler });
      emitted.open();
    },
  });
  const unread = caller.stream("flood");
  await unread.next();
  await emitted.opened;
  expect(deltasOf(await collect(caller.stream("count", 3)))).toEqual([0, 1, 2]);
  expect(deltasOf(await collect(unread)).map(({ n }) => n)).toEqual([...Array(300).keys()]);
});

test("deltas reach watchers on any router ahead of the log, which takes them together", async () => {
  const { caller, host, serve } = await scene();
  const steps = 40;
  const [running, seen] = [gate(), [0, 0]];
  let both = gate();
  await serve({
    converse: async (_, task) => {
      await running.opened;
      for (let n = 0; n < steps; n++) {
        both = gate();
        task.emit(n);
        await both.opened;
      }
    },
  });
  const handle = await caller.submit("converse");
  await untilState(handle, "running");
  const before = appends;
  running.open();
  const watched = [caller, host].map(async (mesh, watcher) => {
    for await (const { type, data } of mesh.task(handle.id).watch()) {
      if (type !== "delta") continue;
      expect(data).toBe(seen[watcher]++);
      if (seen[0] === seen[1]) both.open();
    }
  });
  await Promise.all(watched);
  // Each delta was seen before the next was emitted, so with only the log to go by, each would have had its own append.
  expect(appends - before).toBeLessThan(steps / 2);
  expect(deltasOf(await collect(handle.watch()))).toEqual([...Array(steps).keys()]);
});
