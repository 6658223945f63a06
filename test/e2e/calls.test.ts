import { connectVerbatim, JsonText } from "@agent-reach/sdk/verbatim";
import { connect, ReachError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { aborted, collect, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const maxInlinePayloadBytes = 64 * 1024;
const maxPayloadBytes = 2 * maxInlinePayloadBytes;
const scene = useTwoRouters({ maxInlinePayloadBytes, maxPayloadBytes, maxRpcTasks: 100 });
const echo = (input) => input;
const textOfBytes = (bytes) => "x".repeat(bytes - 2);

describe("call", () => {
  test("carries any JSON value there and back", async () => {
    const { caller, serve } = await scene();
    await serve({ "翻译.文本": echo });
    const values = [null, 0, -1.5, "", "文\u0000\ud800", false, [], {}, { a: [{ b: null }] }];
    expect(await Promise.all(values.map((value) => caller.call("翻译.文本", value)))).toEqual(values);
    expect(await caller.call("翻译.文本")).toBeNull();
  });

  test("tells the handler about its task", async () => {
    const { caller, serve } = await scene();
    await serve({ about: (_, task) => ({ ...task }) });
    const handle = await caller.submit("about", null, { labels: { order: "123" } });
    const { id } = handle;
    const traceId = expect.stringMatching(/^[\da-f]{32}$/);
    const about = { id, requestId: id, attempt: 1, caller: "tester", labels: { order: "123" }, traceId };
    expect(await handle.result()).toEqual(about);
    expect(id).toMatch(/^[\da-f]{8}-[\da-f]{4}-7/);
  });

  test("gives each of many calls at once its own output, and runs each once", async () => {
    const { caller, serve } = await scene();
    let runs = 0;
    await serve(
      {
        double: (n) => {
          runs++;
          return n * 2;
        },
      },
      { concurrency: 64 },
    );
    const inputs = Array.from({ length: 1_000 }, (_, n) => n);
    expect(await Promise.all(inputs.map((n) => caller.call("double", n)))).toEqual(inputs.map((n) => n * 2));
    expect(runs).toBe(1_000);
  });

  test("splits payloads that together pass the size of a message", async () => {
    const { caller, serve } = await scene();
    await serve({ echo }, { concurrency: 100 });
    const input = textOfBytes(maxInlinePayloadBytes);
    const outputs = await Promise.all(Array.from({ length: 100 }, () => caller.call("echo", input)));
    expect(outputs.filter((output) => output === input)).toHaveLength(100);
  });

  test("refuses each bad call alone", async () => {
    const { caller, serve } = await scene();
    await serve({ "text.clean": echo });
    const cycle = { self: {} };
    cycle.self = cycle;
    const deep = JSON.parse(`${"[".repeat(200)}${"]".repeat(200)}`);
    const bad = [
      [["text.claen", 1], "UNKNOWN_CAPABILITY", "text.clean"],
      [["text\ud800", 1], "INVALID_ARGUMENT", "surrogate"],
      [["text.clean", cycle], "INVALID_INPUT", "circular"],
      [["text.clean", 1n], "INVALID_INPUT", "BigInt"],
      [["text.clean", deep], "TOO_LARGE", "128"],
      [["text.clean", textOfBytes(maxPayloadBytes + 1)], "TOO_LARGE", `${maxPayloadBytes}`],
      [["text.clean", 1, { timeout: 5 }], "INVALID_ARGUMENT", "timeoutMs"],
      [["text.clean", 1, { version: "soon" }], "INVALID_ARGUMENT", "soon"],
    ];
    const before = caller.call("text.clean", "before");
    const errors = bad.map(([call]) => failureOf(caller.call(...call)));
    expect(await Promise.all([before, caller.call("text.clean", "after")])).toEqual(["before", "after"]);
    expect(await Promise.all(errors)).toMatchObject(
      bad.map(([, reason, words]) => ({ reason, retryable: false, message: expect.stringContaining(words) })),
    );
  });

  test("passes verbatim JSON on byte for byte", async () => {
    const { join } = await scene();
    const mesh = await join({}, connectVerbatim);
    await mesh.serve({ name: "echo", capabilities: { echo: (input, task) => task.emit(input) ?? input } });
    const json = new JsonText('{"big": 18446744073709551617, "one": 1.0}');
    const handle = await mesh.submit("echo", json);
    expect(await handle.result()).toStrictEqual(json);
    expect(await handle.get()).toMatchObject({ input: json, output: json });
    expect(await collect(handle.watch())).toContainEqual(expect.objectContaining({ type: "delta", data: json }));
    const { id } = await mesh.context.write({ content: json });
    expect((await mesh.context.get(id)).content).toStrictEqual(json);
    expect((await failureOf(mesh.call("echo", new JsonText("{oops")))).reason).toBe("INVALID_INPUT");
  });
});

describe("a submitted task", () => {
  test("is read and awaited through any router, before and after it ends", async () => {
    const { caller, host, serve } = await scene();
    const finish = gate();
    const agent = await serve({ slow: (input) => finish.opened.then(() => input + 1) }, { version: "1.2.0" });
    const handle = await caller.submit("slow", 1, { agent: "worker" });
    const elsewhere = host.task(handle.id);
    await untilState(elsewhere, "running");
    expect(await elsewhere.get()).toMatchObject({ waitingFor: { reason: "handler" }, output: undefined });

    const results = Promise.all([handle.result(), handle.result(), elsewhere.result()]);
    finish.open();
    expect(await results).toEqual([2, 2, 2]);
    expect(await handle.result()).toBe(2);
    expect(await handle.get()).toMatchObject({
      state: "succeeded",
      capability: "slow",
      selector: { agent: "worker" },
      agent: "worker",
      input: 1,
      output: 2,
      attempts: [{ number: 1, instance: agent.id, version: "1.2.0", outcome: "succeeded", endedAt: expect.any(Date) }],
      createdAt: expect.any(Date),
      endedAt: expect.any(Date),
    });
  });

  test("is NOT_FOUND under an unknown id, and in another namespace", async () => {
    const { caller, join, serve } = await scene();
    await serve({ echo });
    const { id } = await caller.submit("echo");
    const stranger = await join({ namespace: "strangers" });
    for (const handle of [caller.task("unknown"), stranger.task(id)]) {
      const attempts = [handle.get(), handle.result(), handle.cancel(), collect(handle.watch())];
      expect((await Promise.all(attempts.map(failureOf))).map(({ reason }) => reason)).toEqual(
        Array(4).fill("NOT_FOUND"),
      );
    }
    expect((await failureOf(caller.task("not an id").result())).reason).toBe("INVALID_ARGUMENT");
  });

  test("carries a context entry to its handler", async () => {
    const { caller, host, serve } = await scene();
    await serve({
      note: async (_, task) =>
        (await host.context.write({ content: task.context.content + 1, parents: [task.context.id] })).id,
    });
    const goal = await caller.context.write({ type: "task_goal", content: 1 });
    const handle = await caller.submit("note", null, { context: goal.id });
    const chain = await caller.context.chain(await handle.result());
    expect(chain).toMatchObject([goal, { type: "note", content: 2, author: "worker", taskId: handle.id }]);
    expect((await failureOf(caller.call("note", null, { context: "unknown" }))).reason).toBe("NOT_FOUND");
  });

  test("starts its handler only once the hub is back to give its entry", async () => {
    const { mesh, caller, serve } = await scene();
    await serve({ read: (_, task) => task.context.content });
    const { id: context } = await caller.context.write({ content: "kept" });
    await mesh.stopHub();
    const handle = await caller.submit("read", null, { context });
    await untilState(handle, "running").finally(mesh.startHub);
    expect(await handle.result()).toBe("kept");
    expect((await handle.get()).attempts).toHaveLength(1);
  });
});

test("submitMany takes any iterable, past the batch limit, and fails each bad item alone", async () => {
  const { caller, serve } = await scene();
  await serve({ echo }, { concurrency: 50 });
  async function* items() {
    yield* [{ capability: "nothing" }, "no object", { capability: "echo", delay: 1 }];
    for (let input = 0; input < 350; input++) yield { capability: "echo", input };
  }
  const results = await caller.submitMany(items(), { labels: { batch: "one" } });
  const errors = results.splice(0, 3).map((result) => result instanceof ReachError && result.reason);
  expect(errors).toEqual(["UNKNOWN_CAPABILITY", "INVALID_ARGUMENT", "INVALID_ARGUMENT"]);
  expect(await Promise.all(results.map((handle) => handle.result()))).toEqual([...Array(350).keys()]);
  expect((await results[0].get()).labels).toEqual({ batch: "one" });
  expect(await caller.submitMany([])).toEqual([]);
});

test("tasks lists by state, capability, agent and labels, a full page at a time", async () => {
  const { caller, host, serve } = await scene();
  await serve({ echo });
  await serve({ other: echo }, { name: "second" });
  const done = await caller.submitMany(
    [1, 2, 3, 4, 5].map((n) => ({ capability: "echo", labels: { odd: `${n % 2}` } })),
  );
  const other = await caller.submit("other");
  await Promise.all([...done, other].map((handle) => handle.result()));
  const later = await caller.submit("echo", null, { delayMs: 600_000 });

  const idsOf = (tasks) => tasks.map(({ id }) => id).sort();
  const list = async (filter) => idsOf((await host.tasks(filter)).tasks);
  expect(await list({ state: "waiting" })).toEqual([later.id]);
  expect(await list({ state: ["succeeded", "failed"], capability: "echo" })).toEqual(idsOf(done));
  expect(await list({ agent: "second" })).toEqual([other.id]);
  expect(await list({ labels: { odd: "0" } })).toEqual(idsOf([done[1], done[3]]));

  const first = await host.tasks({ limit: 4 });
  const second = await caller.tasks({ limit: 4, page: first.next });
  expect([first.tasks.length, first.tasks[0].id, second.next]).toEqual([4, later.id, undefined]);
  expect(idsOf([...first.tasks, ...second.tasks])).toEqual(idsOf([...done, other, later]));
});

describe("cancelling", () => {
  test("aborts the handler, with the reason, and leaves a final task as it is", async () => {
    const { caller, serve } = await scene();
    const [started, stopped] = [gate(), gate()];
    await serve({ echo, hang: (_, task) => started.open() ?? aborted(task.signal).then(stopped.open) });
    const handle = await caller.submit("hang");
    await started.opened;
    expect(await handle.cancel("not needed")).toBe("canceled");
    const canceled = { reason: "CANCELED", message: expect.stringContaining("not needed") };
    expect(await stopped.opened).toMatchObject(canceled);
    expect(await failureOf(handle.result())).toMatchObject({ ...canceled, taskId: handle.id });

    const finished = await caller.submit("echo", 1);
    await finished.result();
    expect(await finished.cancel()).toBe("succeeded");
  });

  test("follows from aborting a call, though the mesh is closed at once", async () => {
    const { caller, host, serve } = await scene();
    const started = gate();
    await serve({ hang: (_, task) => started.open(task.id) ?? aborted(task.signal) });
    const controller = new AbortController();
    const failure = failureOf(caller.call("hang", null, { signal: controller.signal }));
    const taskId = await started.opened;
    controller.abort("enough");
    expect(await failure).toMatchObject({ reason: "CANCELED", cause: "enough", taskId });
    await caller.close();
    await untilState(host.task(taskId), "canceled");
  });

  test("reaches a call that is aborted on its way, and sends none that is aborted before", async () => {
    const { caller, serve } = await scene();
    await serve({ hang: (_, task) => aborted(task.signal) });
    const [before, during] = [new AbortController(), new AbortController()];
    const failures = [before, during].map(({ signal }) => failureOf(caller.call("hang", null, { signal })));
    before.abort();
    setImmediate(() => during.abort());
    const [, { taskId }] = await Promise.all(failures);
    await expect.poll(async () => (await caller.tasks()).tasks).toMatchObject([{ id: taskId, state: "canceled" }]);
  });

  test("does not follow from aborting a result, or from closing", async () => {
    const { caller, host, serve } = await scene();
    const finish = gate();
    await serve({ slow: () => finish.opened });
    const handle = await caller.submit("slow");
    expect((await failureOf(handle.result({ signal: AbortSignal.timeout(20) }))).reason).toBe("CANCELED");
    const waiting = failureOf(handle.result());
    await caller.close();
    expect((await waiting).message).toContain("closed");
    expect((await failureOf(caller.call("slow"))).message).toContain("closed");
    finish.open("done");
    expect(await host.task(handle.id).result()).toBe("done");
  });
});

describe("when a router is away", () => {
  test("connect passes over it, or fails with the next step if there is no other", async () => {
    const { mesh, join } = await scene();
    await mesh.stopRouter(0);
    try {
      const error = await failureOf(connect({ url: mesh.urls[0] }));
      expect(error).toMatchObject({ reason: "UNAVAILABLE", message: expect.stringContaining("reach dev") });
      expect(await (await join({ url: mesh.urls.join(", ") })).agents()).toEqual([]);
    } finally {
      await mesh.startRouter(0);
    }
  });

  test("calls under way, and those made while none is up, all end with their outputs", async () => {
    const { mesh, caller, serve } = await scene();
    const [started, finish] = [gate(), gate()];
    await serve({ echo, slow: () => started.open() ?? finish.opened }, { onError: () => {} });
    const underWay = caller.call("slow");
    await started.opened;
    await Promise.all([mesh.stopRouter(0), mesh.stopRouter(1)]);
    const meanwhile = caller.call("echo", "meanwhile");
    finish.open("under way");
    await Promise.all([mesh.startRouter(0), mesh.startRouter(1)]);
    expect(await Promise.all([underWay, meanwhile])).toEqual(["under way", "meanwhile"]);
  });
});
