// What a whole mesh cannot be made to do on cue: a router that dies between two writes, a log that overflows.
import { type Bus, openMemoryBus } from "@agent-reach/bus";
import { defaultLimits, ReachError, toPayload } from "@agent-reach/protocol";
import { NoticeService, SubscribeRequestSchema } from "@agent-reach/protocol/notice";
import { createLog, Loops, localPeer } from "@agent-reach/service-kit";
import { openMemoryStore } from "@agent-reach/store";
import { create } from "@bufbuild/protobuf";
import { expect, onTestFinished, test } from "vitest";
import { ConfigMark } from "../fleet/config-mark.ts";
import { Roster } from "../fleet/roster.ts";
import { publishAlert } from "./alert.ts";
import { groupKey } from "./group.ts";
import { logOf } from "./notice-log.ts";
import { startNotices } from "./service.ts";
import type { Triggers } from "./triggers.ts";

const principal = { namespace: "default", identity: "tester" };

async function setUp(overrides = {}, maxLogBytes?: number) {
  const limits = { ...defaultLimits, ...overrides };
  const clock = { aheadMs: 0 };
  const store = await openMemoryStore({ now: () => Date.now() + clock.aheadMs });
  const sharedBus = await openMemoryBus({ limits, maxLogBytes });
  onTestFinished(async () => void (await Promise.all([store.close(), sharedBus.close()])));

  function startReplica(faults: Partial<Bus> = {}, start: Triggers["start"] = () => undefined) {
    const roster = { current: new Roster(), configVersion: 0, view: async () => {}, refresh: async () => {} };
    const mark = new ConfigMark({ store, namespace: principal.namespace }, roster);
    Object.assign(roster, { mark });
    const bus = new Proxy(sharedBus, { get: (target, name) => faults[name] ?? target[name].bind(target) });
    const log = createLog("silent");
    const { route, stop } = startNotices({
      store,
      bus,
      limits,
      log,
      welcome: () => ({}),
      publisherOf: async (who) => who,
      triggersOf: async () => ({ start, mark }),
    });
    onTestFinished(stop);
    return {
      roster,
      async publish(...notices: { id?: string; topic?: string; json?: string; key?: string }[]) {
        const specs = notices.map(({ id, topic = "t", json = "null", key }) => ({
          id,
          topic,
          data: toPayload(json),
          idempotencyKey: key,
        }));
        return (await localPeer([route]).unary(NoticeService.method.publish, { notices: specs }, { principal }))
          .results;
      },
      alert: (alert) =>
        publishAlert({ scope: { store, bus, limits, namespace: "default", loops: new Loops(log) }, roster }, alert),
      subscribe: (subscription) => openStream(route.handlers.subscribe, { pattern: "t", ...subscription }),
    };
  }
  return { store, bus: sharedBus, clock, startReplica };
}

/** A client that answers nothing unless told to. */
async function openStream(handler, subscription) {
  const over = new AbortController();
  const frames = [];
  let receive: (frame) => void;
  const client = {
    error: undefined,
    deliveries: () => frames.flatMap(({ deliveries = [] }) => deliveries),
    ids: () => client.deliveries().map(({ notice }) => notice.id),
    gaps: () => frames.filter(({ gap }) => gap).length,
    send: (frame) => receive(create(SubscribeRequestSchema, frame)),
    answerAll: () => client.send({ done: client.deliveries().map(({ receipt }) => receipt) }),
    end(error?) {
      client.error ??= error;
      over.abort();
    },
  };
  const listen = (listener) => {
    receive = listener;
  };
  handler(
    { listen, send: (frame) => frames.push(frame) > 0, onDrain() {}, end: client.end },
    { principal, signal: over.signal },
  );
  client.send({ subscription });
  await expect.poll(() => frames[0]?.welcome ?? client.error, { interval: 1 }).toBeDefined();
  return client;
}

const unavailable = new ReachError("UNAVAILABLE", "the reply was cut");

test("a resend is delivered once, whether the first append landed, failed or never returned", async () => {
  const { bus, clock, startReplica } = await setUp();
  const sound = startReplica();
  const subscriber = await sound.subscribe({});
  const landing = startReplica({
    append: (log, body) => bus.append(log, body).then(() => Promise.reject(unavailable)),
  });
  await expect(landing.publish({ id: "landed" })).rejects.toBe(unavailable);
  await expect(startReplica({ append: () => Promise.reject(unavailable) }).publish({ id: "failed" })).rejects.toThrow();
  await new Promise<void>((died) => {
    void startReplica({ append: () => new Promise(() => died()) }).publish({ id: "died" });
  });

  const resend = sound.publish({ id: "landed" }, { id: "failed" }, { id: "died" }, { id: "new" });
  clock.aheadMs = defaultLimits.requestTimeoutMs;
  expect((await resend).map(({ error }) => error)).toEqual([undefined, undefined, undefined, undefined]);
  await expect.poll(subscriber.ids).toEqual(["landed", "failed", "died", "new"]);
});

test("a resend waits for a first send that is still appending", async () => {
  const { bus, startReplica } = await setUp();
  let searches = 0;
  const second = startReplica({ endOfLog: (log) => bus.endOfLog(log).finally(() => searches++) });
  const resends = [];
  const slow = startReplica({
    async append(log, body) {
      resends.push(second.publish({ id: "once" }));
      await expect.poll(() => searches).toBeGreaterThan(2);
      return bus.append(log, body);
    },
  });
  await slow.publish({ id: "once" });
  await resends[0];
  expect(await bus.readLog(logOf("default"), 0, 10)).toHaveLength(1);
});

test("a key outlives a router that dies before or after its append, and its notice is delivered once", async () => {
  const { bus, clock, startReplica } = await setUp();
  const sound = startReplica();
  const subscriber = await sound.subscribe({});
  const die = (key, first) =>
    new Promise<void>((died) => {
      const append = (log, body) => new Promise(() => first(log, body).then(died));
      void startReplica({ append }).publish({ id: key, key });
    });
  await die("before", async () => {});
  await die("after", (log, body) => bus.append(log, body));

  // Long after the mesh has forgotten the ids.
  clock.aheadMs = 10 * defaultLimits.idRetentionMs;
  const repeat = () => sound.publish({ key: "before" }, { key: "after" });
  expect(await repeat()).toMatchObject([
    { noticeId: "before", duplicate: false },
    { noticeId: "after", duplicate: true },
  ]);
  expect(await repeat()).toMatchObject([{ duplicate: true }, { duplicate: true }]);
  await sound.publish({ id: "last" });
  await expect.poll(subscriber.ids).toEqual(["after", "before", "last"]);
});

test("a replica that has not heard of an apply reads it before it starts any run, and only then", async () => {
  const { startReplica } = await setUp();
  const known = [];
  const { roster, publish } = startReplica({}, () => void known.push(roster.configVersion));
  await publish({});
  for (const version of [2, 1]) await startReplica().roster.mark.raise(version);
  roster.refresh = async () => void roster.configVersion++;
  roster.storedVersion = async () => 2;
  await expect(publish({})).rejects.toMatchObject({ reason: "UNAVAILABLE" });
  for (const id of ["a", "b"]) await publish({ id });
  expect(known).toEqual([0, 2, 2]);
});

test("a notice enters the log only after its runs, which a repeat starts under the same id until it has", async () => {
  const { bus, startReplica } = await setUp();
  const started = [];
  const replica = startReplica({}, async ([{ notice, version }]) => {
    if (started.push([notice.id, version > 1]) === 1) throw unavailable;
  });
  await expect(replica.publish({ id: "first", key: "k" })).rejects.toBe(unavailable);
  expect(await bus.readLog(logOf("default"), 0, 10)).toEqual([]);
  for (const id of ["second", "third"]) await replica.publish({ id, key: "k" });
  expect(started).toEqual([
    ["first", false],
    ["first", true],
  ]);
  expect(await bus.readLog(logOf("default"), 0, 10)).toHaveLength(1);
});

test("a key is remembered when the log has dropped its notice, until idempotencyRetentionMs has passed", async () => {
  const { clock, startReplica } = await setUp();
  await startReplica().publish({ id: "first", key: "k" });
  const forgetful = startReplica({ readLog: async () => [] });
  clock.aheadMs = defaultLimits.idempotencyRetentionMs - 60_000;
  expect(await forgetful.publish({ key: "k" })).toMatchObject([{ noticeId: "first", duplicate: true }]);
  clock.aheadMs = defaultLimits.idempotencyRetentionMs + 1;
  expect(await forgetful.publish({ id: "second", key: "k", json: "2" })).toMatchObject([
    { noticeId: "second", duplicate: false },
  ]);
});

test("each item of a call is judged by the notice that has its key, and a resend is no duplicate", async () => {
  const replica = (await setUp()).startReplica();
  await replica.publish({ id: "old", key: "k", json: "1" });
  const results = await replica.publish(
    { key: "k", json: "2" },
    { key: "k", json: "1" },
    { id: "old", key: "k", json: "1" },
    { id: "elsewhere", key: "k", topic: "other" },
    { key: "k", topic: "other" },
    { key: "\n" },
  );
  expect(results.map(({ noticeId, duplicate, error }) => error?.reason ?? [noticeId, duplicate])).toEqual([
    "IDEMPOTENCY_CONFLICT",
    ["old", true],
    ["old", false],
    ["elsewhere", false],
    ["elsewhere", true],
    "INVALID_ARGUMENT",
  ]);
});

test("an alert reaches subscribers once, whichever replicas raise it and whatever their figures", async () => {
  const { startReplica } = await setUp();
  const subscriber = await startReplica().subscribe({ pattern: "reach.alert.*" });
  const alert = (key, count) => ({ kind: "untaken", key, data: { count } });
  await expect(startReplica({ append: () => Promise.reject(unavailable) }).alert(alert("a", 0))).rejects.toThrow();
  const raised = await Promise.all([1, 2, 3].map((count) => startReplica().alert(alert("a", count))));
  expect(raised.toSorted()).toEqual([false, false, true]);
  await startReplica().alert(alert("b", 9));
  await expect
    .poll(() => subscriber.deliveries().map(({ notice }) => [notice.topic, notice.publisher, notice.data.body.value]))
    .toEqual([raised.indexOf(true) + 1, 9].map((count) => ["reach.alert.untaken", "reach", `{"count":${count}}`]));
});

test("a bad item fails alone, and an id cannot be another notice's", async () => {
  const replica = (await setUp()).startReplica();
  const subscriber = await replica.subscribe({});
  await replica.publish({ id: "a", json: "1" });
  const results = await replica.publish(
    { id: "a", json: "2" },
    { json: "{" },
    { id: "no id" },
    { id: "b" },
    { id: "b" },
    { id: "b", topic: "other" },
  );
  expect(results.map(({ error }) => error?.reason)).toEqual([
    "IDEMPOTENCY_CONFLICT",
    "INVALID_ARGUMENT",
    "INVALID_ARGUMENT",
    undefined,
    undefined,
    "IDEMPOTENCY_CONFLICT",
  ]);
  await expect.poll(subscriber.ids).toEqual(["a", "b"]);
});

test("a subscriber that answers nothing is paused, others keep up, and it is told what the log dropped", async () => {
  const replica = (await setUp({ heartbeatMs: 60_000, leaseMs: 600_000 }, 4_000_000)).startReplica();
  const [stalled, keen] = [await replica.subscribe({}), await replica.subscribe({})];
  const json = JSON.stringify("x".repeat(400_000));
  for (let count = 1; count <= 40; count++) {
    await replica.publish({ id: `n${count}`, json });
    await expect.poll(() => keen.ids().length, { interval: 1 }).toBe(count);
    keen.answerAll();
  }
  expect(stalled.ids()).toEqual(["n1", "n2", "n3"]);
  await expect.poll(() => stalled.answerAll() ?? stalled.ids().at(-1)).toBe("n40");
  expect([stalled.gaps(), keen.gaps()]).toEqual([1, 0]);
});

test("a subscriber that answers no heartbeat is dropped with the reason", async () => {
  const subscriber = await (await setUp({ heartbeatMs: 20, leaseMs: 60 })).startReplica().subscribe({});
  await expect.poll(() => subscriber.error?.message).toContain("answered no heartbeat");
});

test("a cursor from a log that was lost gives a gap, and then new notices", async () => {
  const replica = (await setUp()).startReplica();
  const subscriber = await replica.subscribe({ after: "9000000000000000.0" });
  await replica.publish({ id: "new" });
  await expect.poll(subscriber.ids).toEqual(["new"]);
  expect(subscriber.gaps()).toBe(1);
});

test("a notice that the bus never announces is still delivered", async () => {
  const replica = (await setUp()).startReplica({ follow: async () => () => {} });
  const subscriber = await replica.subscribe({});
  await replica.publish({ id: "quiet" });
  await expect.poll(subscriber.ids).toEqual(["quiet"]);
});

test("a member's newer stream takes over its deliveries, and the older one is ended", async () => {
  const { startReplica } = await setUp();
  const group = { name: "g", memberId: "m" };
  const [first, second] = [startReplica(), startReplica()];
  const older = await first.subscribe({ group });
  await first.publish({ id: "held" });
  await expect.poll(older.ids).toEqual(["held"]);
  const newer = await second.subscribe({ group });
  await expect.poll(() => newer.deliveries()[0]?.receipt).toBe(older.deliveries()[0].receipt);
  await expect.poll(() => older.error?.message).toContain("newer stream");
});

test("what a member of a dead replica held goes to another when its lease ends", async () => {
  const { store, clock, startReplica } = await setUp();
  const [living, dying] = [startReplica(), startReplica()];
  const lost = await dying.subscribe({ group: { name: "g" } });
  await dying.publish({ id: "held" });
  await expect.poll(lost.ids).toEqual(["held"]);
  // The replica goes without writing a word of it.
  const commit = store.commit;
  await new Promise<void>((refused) => {
    store.commit = () => Promise.reject(unavailable).finally(refused);
    lost.end();
  });
  store.commit = commit;
  const heir = await living.subscribe({ group: { name: "g" } });
  expect(heir.ids()).toEqual([]);
  clock.aheadMs = defaultLimits.leaseMs;
  await expect.poll(heir.ids).toEqual(["held"]);
});

test("a group's record holds no finished notice, and expires with the ids once its members have gone", async () => {
  const { store, clock, startReplica } = await setUp();
  const replica = startReplica();
  const member = await replica.subscribe({ group: { name: "g", concurrency: 64 } });
  const read = async () => (await store.read("default", { records: [groupKey("g", "t"), "notices:id:n0"] })).records;
  await replica.publish(...Array.from({ length: 300 }, (_, index) => ({ id: `n${index}` })));
  await expect.poll(() => member.answerAll() ?? member.ids().length).toBe(300);
  member.answerAll();
  member.send({ leaving: true });
  member.end();
  await expect.poll(async () => JSON.parse((await read())[0].value)).toMatchObject({ members: [], pending: [] });
  expect((await read())[1]).toBeDefined();
  clock.aheadMs = defaultLimits.eventRetentionMs + defaultLimits.leaseMs + 1;
  expect(await read()).toEqual([undefined, undefined]);
});

test("a group's record of a newer format is refused by name", async () => {
  const { store, startReplica } = await setUp();
  const put = { op: "put", key: groupKey("g", "t"), version: 1, value: '{"v":2}' } as const;
  await store.commit("default", [{ guards: [], writes: [put] }]);
  const { error } = await startReplica().subscribe({ group: { name: "g" } });
  expect(error.message).toContain('the group "g" is in format 2');
});
