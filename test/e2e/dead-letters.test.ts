import { randomUUID } from "node:crypto";
import { Channel } from "@agent-reach/protocol";
import { HistoryService } from "@agent-reach/protocol/history";
import { OperatorService } from "@agent-reach/protocol/operator";
import { PermanentError } from "agent-reach";
import { describe, expect, onTestFinished, test } from "vitest";
import { aborted, collect, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUpMesh = useTwoRouters({ noAgentMs: 200, declineMs: 3_600_000 });
const idsOf = (items) => items.map(({ id }) => id);
const range = (length) => Array.from({ length }, (_, n) => n);

/** `work` and `other` fail until `mend` is called, and then give their input. */
async function setUp() {
  const scene = await setUpMesh();
  const { caller, serve, mesh, namespace } = scene;
  const runs = [];
  let mended = false;
  function work(input, task) {
    if (!mended) throw new PermanentError(`broken for ${JSON.stringify(input)}`);
    runs.push({ input, requestId: task.requestId });
    return input;
  }
  const agent = await serve({ work, other: work }, { onError() {} });
  async function fail(capability = "work", input = null, options = {}) {
    const handle = await caller.submit(capability, input, options);
    await failureOf(handle.result());
    return handle;
  }
  const channel = new Channel("the router", mesh.urls[0]);
  onTestFinished(() => channel.close());
  const options = { principal: { namespace, identity: "bare" }, timeoutMs: 60_000 };
  return {
    ...scene,
    agent,
    runs,
    fail,
    mend: () => (mended = true),
    listed: async (filter = {}) => idsOf((await caller.deadLetters.list(filter)).letters),
    bare: (method, request) => channel.unary(OperatorService.method[method], request, options),
    untilArchived: (id) =>
      expect
        .poll(async () =>
          (await collect(mesh.hub.stream(HistoryService.method.readTasks, { ids: [id] }, options))).flatMap(
            ({ tasks }) => tasks,
          ),
        )
        .toHaveLength(1),
  };
}

describe("retry", () => {
  test("runs a task from history again with its input, options, keys and request id, and no delay", async () => {
    const { caller, host, fail, mend, runs, listed, untilArchived } = await setUp();
    const entry = await caller.context.write({ content: "goal" });
    const options = {
      ...{ agent: "worker", version: "0.0.0", priority: "low", delivery: "exactly_once", maxAttempts: 7, delayMs: 1 },
      ...{ labels: { order: "订单" }, context: entry.id, idempotencyKey: "k", orderingKey: "o", onComplete: "other" },
    };
    const first = await fail("work", { n: 1 }, options);
    await untilArchived(first.id);
    const second = await host.retry(first.id);
    await failureOf(second.result());
    expect(await listed({ capability: "work" })).toEqual([second.id]);

    mend();
    const third = await caller.retry(second.id);
    expect(await third.result()).toEqual({ n: 1 });
    const [before, after] = await Promise.all([first.get(), third.get()]);
    const same = "selector priority delivery maxAttempts labels contextId idempotencyKey orderingKey onComplete";
    for (const field of same.split(" ")) expect(after[field], field).toEqual(before[field] ?? "missing");
    expect(after).toMatchObject({ retryOf: second.id, requestId: first.id });
    expect([before.delayMs, after.delayMs || 0, before.state]).toEqual([1, 0, "failed"]);
    expect(runs[0]).toEqual({ input: { n: 1 }, requestId: first.id });
    expect(await caller.submit("work", { n: 1 }, { idempotencyKey: "k" })).toMatchObject({ id: third.id });
    expect(await listed({ capability: "work" })).toEqual([]);
    expect(await (await caller.retry(third.id)).result()).toEqual({ n: 1 });
  });

  test("refuses a task that has not ended, and runs a canceled one", async () => {
    const { caller, mend } = await setUp();
    mend();
    const later = await caller.submit("work", 1, { delayMs: 3_600_000 });
    await expect(caller.retry(later.id)).rejects.toThrow(/is waiting, and only a task that has ended.*reach cancel/);
    expect(await failureOf(caller.retry("unknown"))).toMatchObject({ reason: "NOT_FOUND" });
    await later.cancel();
    expect(await (await caller.retry(later.id)).result()).toBe(1);
  });

  test("forgets who declined the task", async () => {
    const { caller, serve } = await setUp();
    let runs = 0;
    await serve({ picky: (_, task) => (runs++ === 0 ? task.decline("not now") : "taken") });
    const first = await caller.submit("picky");
    await expect.poll(async () => (await first.get()).attempts[0]?.outcome).toBe("declined");
    await first.cancel();
    const second = await caller.retry(first.id);
    expect(await second.result()).toBe("taken");
  });

  test("asks for the capability and agent that the caller did, though a fallback ran", async () => {
    const { caller, host, serve, listed } = await setUp();
    let down = true;
    await serve({ main: () => (down ? Promise.reject(new Error("down")) : "main") }, { name: "chosen", onError() {} });
    const breaker = { failures: 1, openFor: "1h", fallback: { capability: "work" } };
    const apply = (policy) =>
      Promise.all([caller, host].map((mesh) => mesh.config.apply([{ name: "p.json", text: JSON.stringify(policy) }])));
    await apply({ kind: "Policy", capability: "main", breaker });
    const first = await caller.submit("main", null, { agent: "chosen", maxAttempts: 50 });
    await failureOf(first.result());
    expect(await first.get()).toMatchObject({ capability: "work", fallbackFrom: "main" });
    expect(await listed({ capability: "main" })).toEqual([first.id]);
    down = false;
    await apply({ kind: "Policy", capability: "main" });
    const second = await caller.retry(first.id);
    expect(await second.result()).toBe("main");
    expect((await second.get()).selector).toMatchObject({ agent: "chosen" });
  });

  test("and a replay, sent twice, make one task each; an id that is taken is refused", async () => {
    const { caller, bare, fail, mend, runs } = await setUp();
    const [a, b, c] = [await fail("work", "a"), await fail("work", "b"), await fail("work", "c")];
    mend();
    const [retry, replay] = [a, b].map(({ id }) => ({ taskId: id, newTaskId: randomUUID() }));
    for (const _ of range(2)) {
      expect(await bare("retryTask", retry)).toMatchObject({ newTaskId: retry.newTaskId });
      const { results } = await bare("replayDeadLetters", { replays: [replay] });
      expect(results).toMatchObject([{ newTaskId: replay.newTaskId }]);
      await Promise.all([retry, replay].map(({ newTaskId }) => caller.task(newTaskId).result()));
    }
    expect(runs.map(({ input }) => input).sort()).toEqual(["a", "b"]);
    const taken = await caller.submit("work", "c", { delayMs: 3_600_000 });
    for (const newTaskId of [c.id, taken.id]) {
      await expect(bare("retryTask", { taskId: c.id, newTaskId })).rejects.toThrow("is another task's");
    }
    await expect(bare("dropDeadLetters", { taskIds: Array(101).fill(c.id) })).rejects.toThrow("the limit is 100");
  });
});

describe("dead letters", () => {
  test("are roots that failed or timed out, and any unknown outcome; not other children, cancels or unrun calls", async () => {
    const { caller, serve, fail, listed } = await setUp();
    const hang = (_, task) => aborted(task.signal);
    const once = { timeoutMs: 50, maxAttempts: 1 };
    const parent = (_, task) =>
      Promise.allSettled([task.call("work"), task.call("hang", 1, { ...once, delivery: "exactly_once" })]).then(
        () => {},
      );
    await serve({ hang, parent }, { name: "second" });
    const failed = await fail("work", "x", { labels: { a: "1" } });
    const timedOut = await fail("hang", null, once);
    const root = await caller.submit("parent");
    await root.result();
    await (await caller.submit("hang")).cancel();
    expect(await failureOf(caller.call("work", null, { agent: "nobody" }))).toMatchObject({ reason: "NO_AGENT" });

    const { letters, total } = await caller.deadLetters.list();
    expect(total).toBe(3);
    expect(letters).toMatchObject([
      { capability: "hang", reason: "OUTCOME_UNKNOWN", parentId: root.id },
      { id: timedOut.id, reason: "TIMED_OUT", agent: "second" },
      { id: failed.id, reason: "HANDLER_FAILED", message: 'broken for "x"', attempts: 1, labels: { a: "1" } },
    ]);
    expect(await caller.deadLetters.get(failed.id)).toEqual(letters[2]);
    expect(await failureOf(caller.deadLetters.get(root.id))).toMatchObject({ reason: "NOT_FOUND" });

    const child = await caller.deadLetters.replay(letters[0].id);
    expect(await child.get()).toMatchObject({ parentId: undefined, retryOf: letters[0].id });
    expect(await failureOf(child.result())).toMatchObject({
      reason: "OUTCOME_UNKNOWN",
      cause: { reason: "TIMED_OUT" },
    });
    expect(await listed({ agent: "worker" })).toEqual([failed.id]);
  });

  test("are filtered and paged, newest first, also while history is away", async () => {
    const { caller, mesh, fail, listed, join } = await setUp();
    const ids = [];
    for (const n of range(6))
      ids.unshift((await fail(n % 2 ? "work" : "other", n, { labels: { third: `${n % 3}` } })).id);
    await mesh.stopHub();
    onTestFinished(() => mesh.startHub());
    const first = await caller.deadLetters.list({ limit: 3 });
    const second = await caller.deadLetters.list({ limit: 3, page: first.next });
    expect([idsOf(first.letters), idsOf(second.letters), second.next]).toEqual([
      ids.slice(0, 3),
      ids.slice(3),
      undefined,
    ]);
    expect(await listed({ capability: "work" })).toEqual([ids[0], ids[2], ids[4]]);
    expect(await listed({ capability: "work", labels: { third: "0" }, reason: "HANDLER_FAILED" })).toEqual([ids[2]]);
    expect(await listed({ reason: "TIMED_OUT" })).toEqual([]);
    const all = [...first.letters, ...second.letters];
    const [until, since] = [all[1].failedAt, all[4].failedAt];
    expect(await listed({ since, until })).toEqual(
      idsOf(all.filter(({ failedAt }) => failedAt >= since && failedAt <= until)),
    );
    expect(await listed({ until: new Date(0) })).toEqual([]);
    await expect(listed({ page: "x" })).rejects.toThrow("is not one that a list of dead letters gave");
    await expect(listed({ since: "1h" })).rejects.toThrow("must be a valid Date");
    expect((await (await join({ namespace: "elsewhere" })).deadLetters.list()).total).toBe(0);
  });

  test("one request examines a bounded number, and the SDK reads on", async () => {
    const { caller, bare, fail, listed } = await setUp();
    const rare = await fail("other");
    await caller.submitMany(range(2100).map(() => ({ capability: "work", dependsOn: [rare.id] })));
    const page = await bare("listDeadLetters", { filter: { capability: "other" } });
    expect(page).toMatchObject({ letters: [], total: 2101, nextPageToken: expect.stringMatching(/./) });
    expect(await listed({ capability: "other" })).toEqual([rare.id]);
    expect(await caller.deadLetters.dropMany({ capability: "work" })).toHaveLength(2100);
    expect(await listed()).toEqual([rare.id]);
  });

  test("replayed through two routers at once, each runs once", async () => {
    const { caller, host, fail, mend, runs, listed } = await setUp();
    await Promise.all(range(120).map((n) => fail("work", n)));
    mend();
    const replays = (
      await Promise.all([caller, host].map((mesh) => mesh.deadLetters.replayMany({ all: true })))
    ).flat();
    const tasks = replays.flatMap(({ task }) => task ?? []);
    expect(tasks).toHaveLength(120);
    expect(replays.filter(({ task, error }) => !task && error.reason !== "NOT_FOUND")).toEqual([]);
    await Promise.all(tasks.map((task) => task.result()));
    expect(runs.map(({ input }) => input).sort((a, b) => a - b)).toEqual(range(120));
    expect(await listed()).toEqual([]);
  });

  test("of one ordering key are replayed in their order", async () => {
    const { caller, fail, mend, runs } = await setUp();
    await Promise.all(range(110).map((n) => fail(n % 2 ? "work" : "other", n, { orderingKey: "k" })));
    mend();
    await (await caller.deadLetters.replayMany({ all: true })).at(-1).task.result();
    expect(runs.map(({ input }) => input)).toEqual(range(110));
  });

  test("a failed chain is replayed from its start, and no dependent runs before its dependencies succeed", async () => {
    const { caller, serve, mend, runs, listed } = await setUp();
    const [late, mended] = [gate(), gate()];
    let slowRuns = 0;
    const slow = () =>
      slowRuns++ ? mended.opened : late.opened.then(() => Promise.reject(new PermanentError("late")));
    await serve({ slow, fine: () => {} }, { onError() {} });
    const [fine, slowly, first, joined, last] = await caller.submitMany([
      { key: "fine", capability: "fine" },
      { key: "slow", capability: "slow" },
      { key: "first", capability: "work", input: "first", dependsOn: ["fine"] },
      { key: "joined", capability: "other", input: "joined", dependsOn: ["fine", "slow", "first"] },
      { capability: "work", input: "last", dependsOn: ["joined"] },
    ]);
    await failureOf(last.result());
    late.open();
    await failureOf(slowly.result());
    mend();
    await expect(caller.retry(last.id)).rejects.toThrow(
      `which ended as failed; run that again first, with "reach retry ${joined.id}"`,
    );
    expect(await caller.deadLetters.replayMany({ capability: "other" })).toMatchObject([
      { task: undefined, error: { reason: "DEPENDENCY_FAILED" } },
    ]);
    expect(await listed()).toHaveLength(4);

    const replays = await caller.deadLetters.replayMany({ all: true });
    const now = Object.fromEntries(replays.map(({ letter, task }) => [letter.id, task]));
    await now[first.id].result();
    expect(await now[joined.id].get()).toMatchObject({
      state: "waiting",
      dependsOn: [fine.id, now[slowly.id].id, now[first.id].id],
    });
    mended.open();
    await now[last.id].result();
    expect(runs.map(({ input }) => input)).toEqual(["first", "joined", "last"]);
    expect(await listed()).toEqual([]);
  });

  test("a refused replay, a dry run and a vague selection leave the letters; a drop leaves the task", async () => {
    const { caller, agent, fail, listed } = await setUp();
    const [a, b] = [await fail("work"), await fail("other")];
    const { deadLetters } = caller;
    for (const selection of [
      undefined,
      {},
      { labels: {} },
      { all: false },
      { capability: undefined },
      { all: true, agent: "a" },
    ]) {
      expect(await failureOf(deadLetters.dropMany(selection))).toMatchObject({ reason: "INVALID_ARGUMENT" });
    }
    expect(await deadLetters.dropMany({ ids: [] })).toEqual([]);
    expect(await failureOf(deadLetters.dropMany({ ids: [a.id, "unknown"] }))).toMatchObject({ reason: "NOT_FOUND" });
    expect(await deadLetters.dropMany({ all: true }, { dryRun: true })).toHaveLength(2);
    expect(await deadLetters.replayMany({ ids: [a.id] }, { dryRun: true })).toEqual([
      { letter: await deadLetters.get(a.id) },
    ]);
    await agent.update({ capabilities: { work: { input: { type: "string" }, handler() {} } } });
    await expect.poll(() => caller.call("work").catch(({ reason }) => reason)).toBe("INVALID_INPUT");
    expect(await failureOf(deadLetters.replay(a.id))).toMatchObject({ reason: "INVALID_INPUT" });
    expect(await listed()).toEqual(expect.arrayContaining([b.id, a.id]));

    await deadLetters.drop(a.id);
    expect(await listed()).not.toContain(a.id);
    expect(await failureOf(deadLetters.replay(a.id))).toMatchObject({ reason: "NOT_FOUND" });
    await untilState(a, "failed");
  });
});
