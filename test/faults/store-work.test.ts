// What tasks cost the store, counted and never timed.
import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { untilArchived, upTo } from "../support/fault-scenes.ts";
import { onStoreOpened } from "../support/opened-stores.ts";
import { collect, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

/** While `items` is set, it gathers each record and index member that is read, written or taken. */
const meter = { items: undefined as string[] | undefined };
function note(items) {
  for (const item of items) meter.items?.push(JSON.stringify(item));
}

onStoreOpened((store) => {
  const [read, commit] = [store.read.bind(store), store.commit.bind(store)];
  store.read = async (namespace, query) => {
    const snapshot = await read(namespace, query);
    if (meter.items) note([...(query.records ?? []), ...(query.claims ?? []), ...snapshot.ranges.flat()]);
    return snapshot;
  };
  store.commit = async (namespace, transactions) => {
    const results = await commit(namespace, transactions);
    if (meter.items) note(transactions.flatMap(({ writes }, i) => [...writes, ...(results[i].take?.taken ?? [])]));
    return results;
  };
});

// Storing the backlog can keep this process, which is also the routers, busy for long.
// The reconciler and the alerts do look at a backlog, by the minute and within their own bounds.
const seldom = { reconcileMs: 3_600_000, untakenAlertMs: 86_400_000 };
const idOf = ({ id }) => id;
const setUp = useTwoRouters({ leaseMs: 600_000, requestTimeoutMs: 60_000, ...seldom });

test.each(["one router", "two routers"])("a plain task costs three commits and no read, through %s", async (route) => {
  const { caller, host, serve } = await setUp();
  await serve({ work: (_input, task) => task.id });
  const costs = [];
  for (const _ of upTo(51)) {
    const items = [];
    meter.items = items;
    const id = await (route === "one router" ? host : caller).call("work");
    meter.items = undefined;
    const count = (start) => items.filter((item) => item.startsWith(start) && !item.includes("ttlMs")).length;
    const reads = count(`"task:${id}"`) + count(`"input:${id}"`) + count(`"output:${id}"`);
    costs.push(`${count(`{"op":"put","key":"task:${id}"`)} writes, ${count(`{"id":"${id}"`)} take, ${reads} reads`);
  }
  // One that a stall of the machine makes long pays for saying that it runs, or is polled.
  expect(costs.filter((cost) => cost === "2 writes, 1 take, 0 reads").length).toBeGreaterThan(costs.length / 2);
});

test("the result of a task that the same connection submitted costs no read, unless it is large", async () => {
  const { mesh, namespace, caller, host, serve } = await setUp();
  await serve({ work: (length) => "x".repeat(length) });
  const handles = await caller.submitMany([10, 20, 100_000].map((input) => ({ capability: "work", input })));
  const [own, others, large] = handles.map(idOf);
  await untilArchived(mesh, namespace, [own, others, large]);

  const items = [];
  meter.items = items;
  const outputs = await Promise.all([handles[0].result(), host.task(others).result(), handles[2].result()]);
  meter.items = undefined;
  expect(outputs.map(({ length }) => length)).toEqual([10, 20, 100_000]);
  expect([own, others, large].map((id) => items.includes(`"task:${id}"`))).toEqual([false, true, true]);
});

test("a long submitMany is sent small outputs as it goes, and each handle still gives its own ending", async () => {
  const { host, serve } = await setUp();
  const work = (n) => (n % 100 === 1 ? Promise.reject(new PermanentError("no")) : n % 100 === 2 ? long : { n });
  const long = "x".repeat(20_000);
  await serve({ work }, { concurrency: 100 });
  const handles = await host.submitMany(upTo(5000).map((input) => ({ capability: "work", input })));
  const endingOf = (handle) => handle.result().catch(({ message }) => ({ message }));

  expect(await Promise.all(handles.map(endingOf))).toEqual(
    upTo(5000).map((n) => (n % 100 === 1 ? { message: expect.stringContaining("no") } : work(n))),
  );
  await host.close();
  // Only a handle that has its output can give it now.
  const kept = (await Promise.all(handles.map(endingOf))).filter(({ n }) => n !== undefined);
  expect(kept.length).toBeGreaterThan(0);
  const first = handles[kept[0].n];
  expect(await first.result()).not.toBe(await first.result());
  await expect(first.result({ signal: AbortSignal.abort() })).rejects.toMatchObject({ reason: "CANCELED" });
});

test("40,000 queued tasks that no instance matches add no work to the tasks that one does", async () => {
  const { mesh, namespace, caller, serve } = await setUp();
  const work = (_input, task) => task.id;
  await (await serve({ work, orphaned: work })).close();

  /** An agent comes, serves 1,000 calls and goes. The delay gives each of the routers' periodic sweeps a turn. */
  async function storeWorkOfCalls() {
    const items = [];
    meter.items = items;
    const agent = await serve({ work }, { concurrency: 100 });
    const ids = await Promise.all(upTo(1000).map((n) => caller.call("work", n, n === 0 ? { delayMs: 1100 } : {})));
    await untilArchived(mesh, namespace, ids);
    await agent.close();
    meter.items = undefined;
    return { items, ids };
  }
  const without = await storeWorkOfCalls();

  const unmatched = [
    { capability: "orphaned" },
    { capability: "work", agent: "absent" },
    { capability: "work", agentTags: ["gpu"] },
    { capability: "work", version: "^9" },
    { capability: "work", instance: "gone" },
  ];
  const handles = await caller.submitMany(upTo(40_000).map((n) => unmatched[n % unmatched.length]));
  const backlog = new Set(handles.map(({ id }) => id));
  expect([backlog.size, backlog.has(undefined)]).toEqual([40_000, false]);
  const behind = await storeWorkOfCalls();

  const mentioned = new Set(behind.items.join().match(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g));
  expect(behind.ids.filter((id) => !mentioned.has(id))).toEqual([]);
  expect([...mentioned].filter((id) => backlog.has(id))).toEqual([]);
  // Polling makes the count vary with the machine's load; one pass over the backlog would multiply it.
  expect(behind.items.length).toBeLessThan(2 * without.items.length);
  for (const handle of [handles[0], handles.at(-1)]) {
    expect(await handle.get()).toMatchObject({ state: "queued", waitingFor: { reason: "agent" } });
  }
});

test("a list or a trace reads its own tasks, and not the backlog that lies before them", async () => {
  const { mesh, namespace, caller, join, serve } = await setUp();
  const [failed, end] = [gate<string>(), gate()];
  const fail = (_input, task) => Promise.reject(new Error(task.id));
  await (await serve({ orphaned: fail, rare: fail })).close();
  async function parent(_input, task) {
    await task.call("fail", null, { maxAttempts: 1 }).catch((error) => failed.open(error.taskId));
    await end.opened;
  }
  await serve({ parent, fail, work: () => null });
  const done = await caller.submit("work", null, { onComplete: "rare" });
  await untilArchived(mesh, namespace, [done.id]);
  const [followsOn] = (await caller.tasks({ capability: "rare" })).tasks;
  const running = await caller.submit("parent");
  const child = await failed.opened;
  const retrying = await caller.submit("fail", null, { backoffMs: 3_600_000 });
  const queued = await (await join({ identity: "other" })).submit("rare", null, { labels: { order: "1" } });
  await Promise.all([untilState(running, "running"), untilState(retrying, "waiting")]);
  const backlog = new Set((await caller.submitMany(upTo(2500).map(() => ({ capability: "orphaned" })))).map(idOf));

  async function expectFound(asking, ids) {
    const items = [];
    meter.items = items;
    const found = await asking();
    meter.items = undefined;
    expect(found.map(idOf).sort(), `${asking}`).toEqual(ids.sort());
    const mentioned = new Set(items.join().match(/[\da-f-]{36}/g));
    expect([...mentioned].filter((id) => backlog.has(id)).length, `${asking}`).toBeLessThan(500);
  }
  const listed = async (filter) => (await caller.tasks(filter)).tasks;
  await expectFound(() => listed({ state: "running" }), [running.id]);
  await expectFound(() => listed({ state: "waiting" }), [retrying.id]);
  await expectFound(() => listed({ state: ["failed", "timed_out"] }), [child]);
  await expectFound(() => listed({ state: "succeeded" }), [done.id]);
  await expectFound(() => listed({ agent: "worker" }), [done.id, running.id, child, retrying.id]);
  await expectFound(() => listed({ agent: "worker", capability: "orphaned", state: "queued" }), []);
  await expectFound(() => listed({ capability: "fail" }), [child, retrying.id]);
  await expectFound(() => listed({ labels: { order: "1" } }), [queued.id]);
  await expectFound(async () => (await caller.trace(child)).tasks, [running.id, child]);
  await expectFound(async () => (await caller.trace(done.id)).tasks, [done.id, followsOn.id]);
  const audited = (filter) => collect(caller.audit({ kind: "task", limit: 50, ...filter }));
  await expectFound(() => audited({ caller: "other" }), [queued.id]);
  await expectFound(() => audited({ outcome: "failed" }), [child]);

  end.open();
});

test("10,000 open questions add no work to other tasks, and a page of them costs only its own", async () => {
  const { caller, serve } = await setUp();
  await serve({ work: (_input, task) => task.id });
  const announced = new Set();
  await caller.subscribe("reach.question.asked", ({ data }) => announced.add(data.id));
  const input = { question: "Go on?", timeoutMs: 86_400_000 };
  await caller.submitMany(upTo(10_000).map(() => ({ capability: "reach.ask", input })));
  await expect.poll(() => announced.size, { timeout: 100_000 }).toBe(10_000);

  /** The questions whose task was read or written meanwhile. */
  async function touchedBy(work) {
    const items = [];
    meter.items = items;
    await work();
    meter.items = undefined;
    const ids = items.join().match(/(?<=task:)[\da-f-]{36}/g);
    return [...new Set(ids)].filter((id) => announced.has(id));
  }
  // The delay gives each of the routers' periodic sweeps a turn.
  expect(await touchedBy(() => caller.call("work", null, { delayMs: 1100 }))).toEqual([]);
  expect(await touchedBy(() => caller.questions({ limit: 50 }))).toHaveLength(51);
  const listed = [];
  let page: string | undefined;
  do {
    const { questions, next } = await caller.questions({ limit: 1000, page });
    listed.push(...questions.map(({ id }) => id));
    page = next;
  } while (page);
  expect(listed).toEqual([...announced]);
});
