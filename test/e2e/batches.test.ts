import { PermanentError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { untilArchived, upTo } from "../support/fault-scenes.ts";
import { aborted, collect, failureOf, gate, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters();

const echo = (input) => input;
const itemsOf = (capability, count, more = {}) =>
  upTo(count).map((input) => ({ capability, input, key: `k${input}`, ...more }));
const refuse = () => {
  throw new PermanentError("no", { code: "NOPE" });
};

describe("a batch", () => {
  test("counts its items exactly, and gives their results in order, before and after they move to history", async () => {
    const { mesh, namespace, caller, host, serve } = await setUp();
    const release = gate();
    await serve({ echo, refuse, hang: (_, task) => aborted(task.signal), held: () => release.opened });
    const name = "夜间 a:b/%*";
    const handles = await caller.submitMany(
      [
        { key: "z", capability: "held" },
        { key: "y", capability: "echo", input: { n: 1 } },
        { capability: "refuse" },
        { key: "x", capability: "hang", timeoutMs: 20, maxAttempts: 1 },
      ],
      { batch: name },
    );
    const batch = host.batch(name);
    const counts = { name, total: 4, succeeded: 1, failed: 1, timedOut: 1, canceled: 0 };
    await expect.poll(() => batch.status()).toMatchObject({ ...counts, unfinished: 1, endedAt: undefined });
    await expect
      .poll(async () => (await collect(batch.results()))[0])
      .toEqual({ key: "z", taskId: handles[0].id, state: "running" });

    release.open();
    const ended = await batch.wait();
    expect(ended).toMatchObject({ ...counts, unfinished: 0, succeeded: 2 });
    expect(ended.expiresAt - ended.endedAt).toBe(7 * 24 * 60 * 60_000);
    const ids = handles.map(({ id }) => id);
    const results = [
      { key: "z", taskId: ids[0], state: "succeeded", output: null },
      { key: "y", taskId: ids[1], state: "succeeded", output: { n: 1 } },
      { key: ids[2], taskId: ids[2], state: "failed", error: { code: "NOPE" } },
      { key: "x", taskId: ids[3], state: "timed_out", error: { reason: "TIMED_OUT" } },
    ];
    expect(await collect(batch.results())).toMatchObject(results);
    await untilArchived(mesh, namespace, ids);
    expect(await collect(batch.results())).toMatchObject(results);
    expect(await collect(batch.results({ state: ["timed_out", "failed"] }))).toMatchObject(results.slice(2));
    expect(await batch.status()).toEqual(ended);
    expect((await handles[1].get()).batch).toBe(name);
  });

  test("counts an item whose outcome is unknown as failed, and only once after it is run again", async () => {
    const { caller, serve } = await setUp();
    let runs = 0;
    await serve({ work: (_, task) => (runs++ === 0 ? aborted(task.signal) : "done") });
    const item = { capability: "work", delivery: "exactly_once", idleTimeoutMs: 1000 };
    const [{ id }] = await caller.submitMany([item], { batch: "b" });
    const unknown = await caller.batch("b").wait();
    await caller.retry(id);
    expect([unknown, await caller.batch("b").wait()]).toMatchObject([
      { total: 1, failed: 1, timedOut: 0 },
      { total: 1, succeeded: 1 },
    ]);
  });

  test("runs each key once, though two routers are given it at once, and refuses it other input", async () => {
    const { caller, host, serve } = await setUp();
    const ran = [];
    await serve({ note: (n) => ran.push(n), echo });
    const both = await Promise.all([caller, host].map((one) => one.submitMany(itemsOf("note", 50), { batch: "b" })));
    expect(both[0].map(({ id }) => id)).toEqual(both[1].map(({ id }) => id));
    expect(both.flat().filter(({ duplicate }) => duplicate)).toHaveLength(50);
    expect(await caller.batch("b").wait()).toMatchObject({ total: 50, succeeded: 50 });
    expect(ran.toSorted((a, b) => a - b)).toEqual(upTo(50));

    const others = [
      { key: "k0", capability: "note", input: 1 },
      { key: "k0", capability: "echo", input: 0 },
    ];
    const conflict = { reason: "IDEMPOTENCY_CONFLICT", taskId: both[0][0].id };
    expect(await caller.submitMany(others, { batch: "b" })).toMatchObject([conflict, conflict]);
    expect(await caller.submitMany(others.slice(1), { batch: "another" })).toMatchObject([{ duplicate: false }]);
  });

  test("knows a duplicate even where new work would be refused", async () => {
    const { caller, serve } = await setUp();
    await serve({ echo });
    const policy = { kind: "Policy", capability: "echo", queueLimit: 2 };
    await caller.config.apply([{ name: "p.json", text: JSON.stringify(policy) }]);
    await caller.submitMany(itemsOf("echo", 2, { agent: "absent" }), { batch: "b" });
    expect(await caller.submitMany(itemsOf("echo", 3), { batch: "b" })).toMatchObject([
      { duplicate: true },
      { duplicate: true },
      { reason: "QUEUE_FULL" },
    ]);
    expect(await caller.batch("b").status()).toMatchObject({ total: 2 });
  });

  test("gives outputs that together are larger than a message", async () => {
    const { caller, serve } = await setUp();
    await serve({ large: (n) => `${n}`.padEnd(170_000, "值") });
    await caller.submitMany(itemsOf("large", 10), { batch: "b" });
    await caller.batch("b").wait();
    const outputs = (await collect(caller.batch("b").results())).map(({ output }) => [output[0], output.length]);
    expect(outputs).toEqual(upTo(10).map((n) => [`${n}`, 170_000]));
  });

  test("of several pages is canceled with nothing more started, read in order, and forgotten", async () => {
    const { caller, host, serve } = await setUp();
    const started = [];
    await serve({ hang: (n, task) => started.push(n) && aborted(task.signal) }, { concurrency: 2 });
    await caller.submitMany(itemsOf("hang", 1100), { batch: "b" });
    await expect.poll(() => started).toHaveLength(2);
    const batch = host.batch("b");
    expect(await failureOf(batch.forget())).toMatchObject({ message: expect.stringMatching(/unfinished.*cancel/) });

    expect(await batch.cancel("wrong file")).toBe(1100);
    expect(await batch.status()).toMatchObject({ total: 1100, canceled: 1100, unfinished: 0 });
    const results = await collect(batch.results());
    expect(results.map(({ key }) => key)).toEqual(upTo(1100).map((n) => `k${n}`));
    expect(results[0].error.message).toContain("wrong file");
    expect(started).toHaveLength(2);
    expect(await batch.cancel()).toBe(0);

    expect([await batch.forget(), await batch.forget()]).toEqual([true, false]);
    expect(await failureOf(batch.status())).toMatchObject({ reason: "NOT_FOUND" });
    expect((await caller.batches()).batches).toEqual([]);
    const again = await caller.submitMany([{ capability: "hang", key: "k1099" }], { batch: "b" });
    expect(again).toMatchObject([{ duplicate: false }]);
    expect(await batch.status()).toMatchObject({ total: 1, unfinished: 1 });
  });

  test("is waited for by a handler that has its agent's only slot", async () => {
    const { caller, host, serve } = await setUp();
    async function parent() {
      await host.submitMany(itemsOf("echo", 3), { batch: "b" });
      return (await host.batch("b").wait()).succeeded;
    }
    await serve({ echo, parent }, { concurrency: 1 });
    expect(await caller.call("parent")).toBe(3);
  });

  test("is listed, the latest first, in pages", async () => {
    const { caller, serve } = await setUp();
    await serve({ echo });
    for (const batch of ["a", "b", "c"]) await caller.submitMany(itemsOf("echo", 1), { batch });
    const first = await caller.batches({ limit: 2 });
    expect(first.batches).toMatchObject([{ name: "c", total: 1 }, { name: "b" }]);
    expect(await caller.batches({ page: first.next })).toMatchObject({ batches: [{ name: "a" }], next: undefined });
    expect(await failureOf(caller.batches({ page: "nonsense" }))).toMatchObject({ reason: "INVALID_ARGUMENT" });
  });
});

describe("retrying a batch", () => {
  /** Its agent fails each input's first task, and notes the later ones. */
  async function setUpFlaky() {
    const scene = await setUp();
    const failed = new Map();
    const reruns = [];
    function flaky(n, task) {
      if (failed.has(n)) reruns.push(n);
      else if (failed.set(n, task.requestId)) refuse();
      return failed.get(n) === task.requestId;
    }
    await scene.serve({ flaky, echo, refuse });
    return { ...scene, reruns, batch: scene.caller.batch("b") };
  }

  test("from two routers at once runs each failed item once, in its place", async () => {
    const { caller, host, batch, reruns } = await setUpFlaky();
    const items = [...itemsOf("flaky", 300), { key: "fine", capability: "echo", input: true }];
    const [first] = await caller.submitMany(items, { batch: "b" });
    expect(await batch.wait()).toMatchObject({ failed: 300 });
    const [one, other] = await Promise.all([batch.retryFailed(), host.batch("b").retryFailed()]);
    expect([one.retried + other.retried, one.refused + other.refused]).toEqual([300, 0]);
    expect(await batch.wait()).toMatchObject({ total: 301, succeeded: 301, failed: 0 });
    expect(reruns.toSorted((a, b) => a - b)).toEqual(upTo(300));

    const results = await collect(batch.results());
    expect(results).toMatchObject(items.map(({ key }) => ({ key, output: true })));
    expect(await caller.task(results[0].taskId).get()).toMatchObject({ retryOf: first.id, batch: "b" });
    const repeat = await caller.submitMany(items.slice(0, 1), { batch: "b" });
    expect(repeat).toMatchObject([{ id: results[0].taskId, duplicate: true }]);
  });

  test("keeps the order on a key and among dependencies, and pauses on a full queue", async () => {
    const { caller, batch, reruns } = await setUpFlaky();
    const dependent = { key: "last", capability: "echo", dependsOn: ["k11"] };
    await caller.submitMany([...itemsOf("flaky", 12, { orderingKey: "o" }), dependent], { batch: "b" });
    expect(await batch.wait()).toMatchObject({ failed: 13 });
    const policy = { kind: "Policy", capability: "flaky", queueLimit: 2 };
    await caller.config.apply([{ name: "p.json", text: JSON.stringify(policy) }]);
    expect(await batch.retryFailed()).toEqual({ retried: 13, refused: 0 });
    expect(await batch.wait()).toMatchObject({ succeeded: 13 });
    expect(reruns).toEqual(upTo(12));
  });

  test("by a task's id, or by its dead letter, replaces the item too, but only from its latest task", async () => {
    const { caller, batch } = await setUpFlaky();
    const [first, second] = await caller.submitMany(itemsOf("flaky", 3), { batch: "b" });
    await batch.wait();
    const replacements = [await caller.retry(first.id), await caller.deadLetters.replay(second.id)];
    expect(await batch.retryFailed()).toMatchObject({ retried: 1 });
    expect(await batch.wait()).toMatchObject({ total: 3, succeeded: 3, failed: 0 });

    const outside = await caller.retry(first.id);
    expect(await outside.get()).toMatchObject({ batch: undefined });
    const [one, two] = await collect(batch.results());
    expect([one.taskId, two.taskId]).toEqual(replacements.map(({ id }) => id));
  });

  test("takes only the keys that it is given, and canceled items only if asked", async () => {
    const { caller, batch } = await setUpFlaky();
    await caller.submitMany(itemsOf("refuse", 3), { batch: "b" });
    await batch.wait();
    await caller.submitMany([{ key: "late", capability: "echo", delayMs: 600_000 }], { batch: "b" });
    await batch.cancel();
    expect(await batch.retryFailed({ keys: [] })).toMatchObject({ retried: 0 });
    expect(await batch.retryFailed({ keys: ["k1", "late", "unknown"] })).toMatchObject({ retried: 1 });
    expect(await batch.wait()).toMatchObject({ failed: 3, canceled: 1 });
    expect(await batch.retryFailed({ canceled: true })).toMatchObject({ retried: 4 });
    expect(await batch.wait()).toMatchObject({ total: 4, failed: 3, succeeded: 1 });
  });

  test("says why an item cannot run again, and leaves it as it was", async () => {
    const { caller, batch } = await setUpFlaky();
    const outside = await caller.submit("refuse");
    await caller.submitMany([{ capability: "echo", dependsOn: [outside] }], { batch: "b" });
    const before = await batch.wait();
    expect(await batch.retryFailed()).toMatchObject({ retried: 0, refused: 1, error: { reason: "DEPENDENCY_FAILED" } });
    expect(await batch.status()).toEqual(before);
  });
});

describe("with a short time to keep it", () => {
  const setUp = useTwoRouters({ batchRetentionMs: 300, historyRetentionMs: 1000 });

  test("a batch stays while any item is unfinished, even past history, and then expires", async () => {
    const { caller, serve } = await setUp();
    const release = gate();
    await serve({ echo, held: () => release.opened });
    const names = async () => (await caller.batches()).batches.map(({ name }) => name);
    await caller.submitMany([{ capability: "held" }, ...itemsOf("echo", 1)], { batch: "long" });
    await expect.poll(() => caller.batch("long").status()).toMatchObject({ succeeded: 1 });
    await caller.submitMany(itemsOf("echo", 1), { batch: "short" });
    await expect.poll(names).toEqual(["long"]);
    await expect
      .poll(() => collect(caller.batch("long").results({ state: "succeeded" })))
      .toMatchObject([{ key: "k0", state: "succeeded", error: { reason: "NOT_FOUND" } }]);

    release.open();
    await expect.poll(names).toEqual([]);
    expect(await caller.submitMany(itemsOf("echo", 1), { batch: "long" })).toMatchObject([{ duplicate: false }]);
  });
});
