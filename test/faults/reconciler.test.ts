// The store is damaged behind the routers' backs, in ways that no commit of theirs would.
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { keys } from "../../services/router/src/keys.ts";
import { resultsOf, untilArchived, upTo } from "../support/fault-scenes.ts";
import { onStoreOpened } from "../support/opened-stores.ts";
import { aborted, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

/** The last store that was opened. */
const opened = { store: undefined };
onStoreOpened((store) => (opened.store = store));

const setUpMesh = useTwoRouters({ reconcileMs: 40, declineMs: 50, leaseMs: 600_000, requestTimeoutMs: 60_000 });
const hour = 3_600_000;
const queueId = JSON.stringify(["work"]);
const add = (index: string, member: string, score = 0) => ({ op: "add", index, member, score });
const drop = (...lost: string[]) => ({ op: "delete", keys: lost });
const hang = (_input, { signal }) => aborted(signal);

async function setUp(...policies) {
  const scene = await setUpMesh();
  const { namespace, caller, host } = scene;
  const text = JSON.stringify(policies.map((fields) => ({ kind: "Policy", capability: "work", ...fields })));
  if (policies.length > 0) for (const client of [caller, host]) await client.config.apply([{ name: "p.json", text }]);
  const read = (query) => opened.store.read(namespace, query);
  const record = async (key: string) => (await read({ records: [key] })).records[0];
  const counts = async () => JSON.parse((await record(keys.repairs))?.value ?? "{}").counts;
  return {
    ...scene,
    serve: (capabilities, card = {}) => scene.serve(capabilities, { onError() {}, ...card }),
    damage: (...writes) => opened.store.commit(namespace, [{ guards: [], writes }]),
    members: async (index: string) =>
      (await read({ ranges: [{ index, limit: 100 }] })).ranges[0].map(({ member }) => member),
    counts,
    repaired: (expected) => expect.poll(counts).toEqual(expected),
    /** Resolves once a round has begun and ended, each of which writes the record. */
    async aRound() {
      for (const _ of upTo(3)) {
        const version = async () => (await record(keys.duty("reconciling")))?.version;
        await expect.poll(version, { interval: 10 }).not.toBe(await version());
      }
    },
  };
}

test("a leaked place and a leaked count are given back, and the doctor shows how many", async () => {
  const { caller, serve, damage, repaired, members } = await setUp({ concurrency: 1, queueLimit: 1 });
  await serve({ work: () => "done" });
  await damage(
    add(keys.places("work"), "ghost"),
    add(keys.bounded("work", "normal"), "ghost"),
    add(keys.unfinished("work"), "ghost"),
  );
  await repaired({ place: 1, index: 2 });
  expect(await members(keys.unfinished("work"))).toEqual([]);
  expect(await caller.call("work")).toBe("done");
  expect(await caller.doctor()).toContainEqual(
    expect.objectContaining({
      level: "warning",
      check: "repairs",
      message: expect.stringContaining("index: 2, place: 1"),
    }),
  );
});

test("a slot and a place are freed when the record of the task that has them is lost", async () => {
  const { caller, serve, damage, repaired } = await setUp({ concurrency: 1 });
  await serve({ work: (input, task) => input ?? aborted(task.signal) }, { concurrency: 1 });
  const lost = await caller.submit("work");
  await untilState(lost, "running");
  const next = await caller.submit("work", "done");
  await damage(drop(keys.task(lost.id)));
  expect(await next.result()).toBe("done");
  await repaired({ slot: 1, place: 1, index: 2 });
});

test("a running task is counted again under its limit, and its instance is watched again", async () => {
  const { caller, serve, damage, repaired, members } = await setUp({ concurrency: 1 });
  await serve({ work: hang });
  const handle = await caller.submit("work");
  await untilState(handle, "running");
  await damage(drop(keys.places("work"), keys.unfinished("work"), keys.holders));
  await repaired({ place: 1, index: 1, slot: 1 });
  expect([await members(keys.places("work")), await members(keys.holders)]).toEqual([
    [handle.id],
    [(await caller.agents())[0].id],
  ]);
});

test("a task that runs with no claim runs again, unless it must not", async () => {
  const { caller, serve, damage, repaired } = await setUp();
  const started = new Set();
  await serve({
    work: (_input, task) => (started.has(task.id) ? "again" : started.add(task.id) && aborted(task.signal)),
  });
  const handles = [await caller.submit("work"), await caller.submit("work", null, { delivery: "at_most_once" })];
  await expect.poll(() => started.size).toBe(2);
  for (const handle of handles) await untilState(handle, "running");
  const held = keys.held((await caller.agents())[0].id);
  await damage(...handles.map(({ id }) => ({ op: "unclaim", id, held })));
  expect(await handles[0].result()).toBe("again");
  expect(await failureOf(handles[1].result())).toMatchObject({ reason: "OUTCOME_UNKNOWN" });
  await repaired({ claim: 2 });
});

test("a lost queue is rebuilt in its order, over more rounds than one", async () => {
  const { caller, serve, damage, counts, members } = await setUp();
  await (await serve({ work: () => 1 })).close();
  const handles = await caller.submitMany(upTo(5500).map(() => ({ capability: "work" })));
  const before = await members(keys.queue(queueId));
  await damage(drop(keys.queue(queueId)));
  await expect.poll(async () => (await counts())?.queue).toBe(5500);
  expect(await members(keys.queue(queueId))).toEqual(before);
  await serve({ work: () => 1 }, { concurrency: 500 });
  expect(await resultsOf(handles)).toEqual(Array(5500).fill(1));
});

test("queues are listed while they have tasks, and hold no others", async () => {
  const { caller, serve, damage, repaired, members } = await setUp();
  await (await serve({ work: () => 1 })).close();
  const [queued, delayed] = [await caller.submit("work"), await caller.submit("work", null, { delayMs: hour })];
  const empty = JSON.stringify(["work", { agent: "nobody" }]);
  await damage(
    drop(keys.queues("work")),
    add(keys.queues("work"), empty),
    add(keys.queue(queueId), "ghost"),
    add(keys.queue(queueId), delayed.id),
  );
  await repaired({ listing: 2, queue: 2 });
  expect([await members(keys.queues("work")), await members(keys.queue(queueId))]).toEqual([[queueId], [queued.id]]);
});

test("a task is listed again among those that keep its entry and its blob from clean-up", async () => {
  const { caller, serve, damage, repaired, members } = await setUp();
  await (await serve({ work: () => 1 })).close();
  const entry = await caller.context.write({});
  const { id } = await caller.submit("work", Buffer.from("bytes"), { context: entry.id });
  const blobId = createHash("sha256").update("bytes").digest("hex");
  const indexes = [keys.referrers("entry", entry.id), keys.referrers("blob", blobId)];
  await damage(drop(...indexes));
  await repaired({ index: 2 });
  expect(await Promise.all(indexes.map(members))).toEqual([[id], [id]]);
});

test("lost timers are set again", async () => {
  const { caller, serve, damage, repaired, members } = await setUp();
  await (await serve({ work: () => 1 })).close();
  const { id } = await caller.submit("work", null, { delayMs: hour, totalTimeoutMs: 2 * hour });
  const timers = [`wake:${id}`, `deadline:${id}`];
  await damage({ op: "remove", index: keys.timers, members: timers });
  await repaired({ timer: 2 });
  expect((await members(keys.timers)).filter((timer) => timer.endsWith(id))).toEqual(timers);
});

test("an ordering key moves on past a stray, and keeps its order when its index is lost", async () => {
  const { caller, serve, damage, repaired } = await setUp();
  const ran = [];
  await (await serve({ work: () => 1 })).close();
  await damage(add(keys.order("blocked"), "ghost"));
  const blocked = await caller.submit("work", "blocked", { orderingKey: "blocked" });
  // The stray, and the turn that nobody gave.
  await repaired({ order: 2 });
  const handles = await caller.submitMany(upTo(5).map((input) => ({ capability: "work", input, orderingKey: "lost" })));
  await damage(drop(keys.order("lost")));
  await repaired({ order: 7 });
  await serve({ work: (input) => ran.push(input) });
  await resultsOf([blocked, ...handles]);
  expect(ran.filter((input) => input !== "blocked")).toEqual(upTo(5));
});

test("a follower that was forgotten is listed again, or told of an ending that it missed", async () => {
  const { mesh, namespace, caller, serve, damage, repaired } = await setUp();
  const release = gate();
  await serve({ work: () => "done", gated: () => release.opened, hang });
  const [first, second] = [await caller.submit("gated"), await caller.submit("hang")];
  const [early, late] = await caller.submitMany(
    [first, second].map(({ id }) => ({ capability: "work", dependsOn: [id] })),
  );
  await damage(drop(keys.followers(first.id)));
  await repaired({ follower: 1 });
  release.open();
  expect(await early.result()).toBe("done");
  await untilArchived(mesh, namespace, [first.id, early.id]);

  await untilState(second, "running");
  await damage(drop(keys.followers(second.id), keys.task(second.id)));
  expect(await failureOf(late.result())).toMatchObject({ reason: "DEPENDENCY_FAILED", cause: { reason: "NOT_FOUND" } });
});

test("a healthy load of every feature needs no repair", async () => {
  const { caller, host, counts, aRound } = await setUp(
    { concurrency: 8, queueLimit: 10_000, rateLimit: "2000/s" },
    { capability: "cached", cache: "20ms" },
  );
  const declined = new Set();
  const capabilities = {
    work: (n) => sleep(n % 3, n),
    cached: (n) => sleep(5, n),
    flaky: (n, task) => (task.attempt === 1 ? Promise.reject(new Error("once")) : n),
    picky: (n, task) => (declined.has(task.id) ? n : declined.add(task.id) && task.decline("once")),
    parent: async (n, task) =>
      (await Promise.all([task.call("work", n), task.call("flaky", n), task.submit("cached", n)]))[0],
  };
  const serve = (client) => client.serve({ name: "worker", capabilities, onError() {} });
  await serve(caller);
  const kinds = [
    (client, n) => client.submit("work", n, { orderingKey: `key ${n % 3}`, onComplete: "cached" }),
    (client, n) => client.submit("flaky", n, { totalTimeoutMs: hour, delivery: "exactly_once" }),
    (client, n) => client.submit("cached", n % 2, { delayMs: 10 }),
    (client, n) => client.submit("picky", n, { priority: "low" }),
    (client, n) => client.submit("parent", n),
    async (client, n) => client.submit("work", n, { dependsOn: [(await client.submit("flaky", n)).id] }),
    async (client, n) => {
      const handle = await client.submit("parent", n, { orderingKey: `key ${n % 3}` });
      await handle.cancel();
      return client.submit("work", n);
    },
    async (client, n) => {
      const handle = await client.submit("parent", n);
      await client.pause({ trace: handle.id });
      await client.resume({ trace: handle.id });
      return handle;
    },
  ];
  let [going, done] = [true, 0];
  async function runLane(lane: number) {
    for (let n = lane; going; n++, done++) await (await kinds[n % kinds.length](lane % 2 ? caller : host, n)).result();
  }
  const lanes = Promise.all(upTo(24).map(runLane));
  // Each agent that leaves parks the parents that it has.
  for (let rounds = 0; rounds < 10 || done < 400; rounds++) {
    const agent = await serve(host);
    await Promise.race([aRound(), lanes]);
    await agent.close();
  }
  going = false;
  await lanes;
  await aRound();
  expect(await counts()).toBeUndefined();
});
