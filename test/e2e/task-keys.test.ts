// What the SDK makes of idempotency keys, ordering keys and the keys of submitMany's items.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ReachError } from "agent-reach";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { proxyTo, resultsOf, upTo } from "../support/fault-scenes.ts";
import { collect, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const idempotencyRetentionMs = 3_000;
const scene = useTwoRouters({ idempotencyRetentionMs, noAgentMs: 200, maxRpcTasks: 100 });

describe("an idempotency key", () => {
  test("sent 50 times across replicas is one task; other input conflicts; after the window it is a new task", async () => {
    const { caller, host, serve } = await scene();
    const [inputs, mayEnd] = [[], gate()];
    await serve({ charge: (input) => inputs.push(input) && mayEnd.opened.then(() => inputs.length), other: () => 0 });
    const options = { idempotencyKey: "订单 123" };
    const handles = await Promise.all(upTo(50).map((n) => (n % 2 ? caller : host).submit("charge", 5, options)));
    const [{ id }] = handles;
    expect(handles.filter((handle) => handle.id !== id)).toEqual([]);
    expect(handles.filter(({ duplicate }) => !duplicate)).toHaveLength(1);
    expect((await failureOf(host.submit("charge", 6, options))).reason).toBe("IDEMPOTENCY_CONFLICT");
    expect(await caller.submit("other", 6, options)).toMatchObject({ duplicate: false });

    mayEnd.open();
    expect(await resultsOf(handles)).toEqual(Array(50).fill(1));
    const fresh = await vi.waitUntil(
      () => caller.submit("charge", 5, options).then((again) => !again.duplicate && again),
      { interval: 200, timeout: 30_000 },
    );
    const [earlier, later] = await Promise.all([handles[0].get(), fresh.get()]);
    expect(later.createdAt - earlier.endedAt).toBeGreaterThanOrEqual(idempotencyRetentionMs - 50);
    await expect.poll(() => inputs).toEqual([5, 5]);
  });

  test("makes a call and a stream follow the earlier task, which giving them up does not cancel", async () => {
    const { caller, join, serve } = await scene();
    const mayEnd = gate();
    await serve({ work: () => mayEnd.opened.then(() => "done") });
    const idempotencyKey = "once";
    const original = await caller.submit("work", null, { idempotencyKey });
    await untilState(original, "running");

    const quitter = await join();
    const [late, early] = [new AbortController(), new AbortController()];
    const onDuplicate = () => late.abort();
    const gaveUp = await failureOf(quitter.call("work", null, { idempotencyKey, signal: late.signal, onDuplicate }));
    expect(gaveUp).toMatchObject({ reason: "CANCELED", taskId: original.id });
    const unanswered = failureOf(quitter.call("work", null, { idempotencyKey, signal: early.signal }));
    setImmediate(() => early.abort());
    await unanswered;
    for await (const _ of quitter.stream("work", null, { idempotencyKey })) break;
    // It waits for any cancellation that it began.
    await quitter.close();

    const told = [];
    const options = { idempotencyKey, onDuplicate: (id) => told.push(id) };
    const followers = [caller.call("work", null, options), collect(caller.stream("work", null, options))];
    await expect.poll(() => told).toEqual([original.id, original.id]);
    mayEnd.open();
    const [output, events] = await Promise.all(followers);
    expect([output, events.at(-1).data.output, await original.result()]).toEqual(["done", "done", "done"]);
  });

  test("does not let a duplicate call fail a submitted task for want of an agent", async () => {
    const { caller, serve } = await scene();
    await (await serve({ work: () => "done" })).close();
    const options = { idempotencyKey: "patient" };
    await caller.submit("work", null, options);
    const followers = Promise.all([caller.call("work", null, options), collect(caller.stream("work", null, options))]);
    // It was begun later than they were, so its time runs out later than theirs would.
    expect((await failureOf(caller.call("work"))).reason).toBe("NO_AGENT");
    await sleep(300);
    await serve({ work: () => "done" });
    expect((await followers)[0]).toBe("done");
  });

  test("is no duplicate of itself when the answer is lost and the submit is sent again", async () => {
    const { mesh, caller, join, serve } = await scene();
    await serve({ work: () => "done" });
    const proxy = await proxyTo(mesh.urls[0]);
    const client = await join({ url: proxy.url });
    void proxy.loseRepliesFrom(/my-own-key/);
    const submitted = client.submit("work", null, { idempotencyKey: "my-own-key" });
    await expect.poll(async () => (await caller.tasks()).tasks).toHaveLength(1);
    proxy.cut();
    expect(await submitted).toMatchObject({ id: (await caller.tasks()).tasks[0].id, duplicate: false });
  });
});

test("an ordering key keeps the order of unawaited calls, through split frames and moves between routers", async () => {
  const { mesh, join, serve } = await scene();
  const proxies = await Promise.all(mesh.urls.map(proxyTo));
  const client = await join({ url: proxies.map(({ url }) => url) });
  const ran = [];
  await serve({ a: (n) => ran.push(n), b: (n) => ran.push(n) });
  const options = { orderingKey: "account 7" };
  const cut = proxies[0].loseRepliesFrom(/"0045"/).then(() => proxies[0].cut());
  const inputs = upTo(120).map((n) => String(n).padStart(4, "0"));
  const all = inputs.slice(0, 60).map((input, n) => (n % 7 ? client.submit : client.call)("a", input, options));
  all.push(
    client.submitMany(
      inputs.slice(60, -1).map((input) => ({ capability: "b", input })),
      options,
    ),
  );
  all.push(client.call("a", inputs.at(-1), options));
  await Promise.all([...all, cut]);
  expect(ran).toEqual(inputs);
});

test("nothing on an ordering key overtakes a submit that the mesh cannot yet answer", async () => {
  const { mesh, caller, serve } = await scene();
  const ran = [];
  await serve({ work: (n) => ran.push(n) });
  await mesh.stopHub();
  onTestFinished(mesh.startHub);
  // Only the hub can say whether there is such a task, so until it is back the answer is UNAVAILABLE.
  const first = failureOf(caller.submit("work", -1, { orderingKey: "k", dependsOn: [randomUUID()] }));
  const rest = upTo(150).map((n) => caller.call("work", n, { orderingKey: "k" }));
  for (const n of upTo(5)) await caller.call("work", "unordered", { delayMs: 20 * n });
  expect(ran.splice(0)).toEqual(Array(5).fill("unordered"));

  await mesh.startHub();
  expect((await first).reason).toBe("NOT_FOUND");
  await Promise.all(rest);
  expect(ran).toEqual(upTo(150));
});

describe("submitMany", () => {
  const item = (key, ...dependsOn) => ({ capability: "step", input: key, key, dependsOn });
  const reasons = (results) => results.map((result) => (result instanceof ReachError ? result.reason : "stored"));

  test("lets items depend on each other's keys, in any order, and on other tasks", async () => {
    const { caller, serve } = await scene();
    const [ran, mayEnd] = [[], gate()];
    await serve({ step: (key) => ran.push(key), gate: () => mayEnd.opened });
    const outsider = await caller.submit("gate");
    const items = [
      item("join", "左", "right"),
      item("左", "root", outsider.id),
      item("right", "左"),
      item("root", outsider),
    ];
    const handles = await caller.submitMany(items);
    expect(await handles[0].get()).toMatchObject({ state: "waiting", dependsOn: [handles[1].id, handles[2].id] });
    mayEnd.open();
    await handles[0].result();
    expect(ran).toEqual(["root", "左", "right", "join"]);
  });

  test("refuses a cycle, an unknown name and the dependents of a refused item, and stores the rest", async () => {
    const { caller, serve } = await scene();
    await serve({ step: () => {} });
    const items = [item("a", "b"), item("b", "a"), item("c", "nobody"), item("d", "c"), item("e"), item("e")];
    expect(reasons(await caller.submitMany(items))).toEqual([
      "DEADLOCK",
      "DEADLOCK",
      "NOT_FOUND",
      "DEPENDENCY_FAILED",
      "stored",
      "INVALID_ARGUMENT",
    ]);
  });

  test("makes an item depend on the earlier task where its dependency is a duplicate", async () => {
    const { caller, serve } = await scene();
    const mayEnd = gate();
    await serve({ step: () => mayEnd.opened });
    const earlier = await caller.submit("step", "a", { idempotencyKey: "a" });
    const [a, b] = await caller.submitMany([{ ...item("a"), idempotencyKey: "a" }, item("b", "a")]);
    expect([a.id, a.duplicate, (await b.get()).dependsOn]).toEqual([earlier.id, true, [earlier.id]]);
  });
});
