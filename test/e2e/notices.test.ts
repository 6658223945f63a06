import { randomUUID } from "node:crypto";
import { Channel, defaultLimits, toPayload } from "@agent-reach/protocol";
import { NoticeService } from "@agent-reach/protocol/notice";
import { connect } from "agent-reach";
import { connect as connectNats } from "nats";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { startTestMesh } from "../support/mesh.ts";
import { startProxy } from "../support/proxy.ts";

const limits = {
  heartbeatMs: 250,
  leaseMs: 4000,
  leaseMarginMs: 500,
  backoffMs: 10,
  maxAttempts: 3,
  reconnectGraceMs: 1000,
};
let cluster: Awaited<ReturnType<typeof startTestMesh>>;
let namespace: string;

beforeAll(async () => {
  cluster = await startTestMesh({ routers: 2, limits });
});
afterAll(() => cluster.close());
beforeEach(() => {
  namespace = randomUUID();
});

/** Connects to one router, by its index, or to the addresses given. */
async function join(router: number | string[], options = {}) {
  const mesh = await connect({
    url: typeof router === "number" ? cluster.urls[router] : router,
    namespace,
    ...options,
  });
  onTestFinished(() => mesh.close());
  return mesh;
}

async function collect(mesh, pattern: string, options = {}) {
  const notices = [];
  const subscription = await mesh.subscribe(pattern, (notice) => void notices.push(notice), options);
  const [data, topics] = ["data", "topic"].map((field) => () => notices.map((notice) => notice[field]));
  return { notices, subscription, data, topics };
}

async function proxyTo(router: number) {
  const proxy = await startProxy(cluster.urls[router]);
  onTestFinished(() => proxy.close());
  return proxy;
}

/** Opens by itself when the test ends, so that no close waits for a handler. */
function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  onTestFinished(() => open());
  return { open, opened };
}

const range = (length: number) => Array.from({ length }, (_, index) => index);
const sorted = (numbers: number[]) => numbers.toSorted((a, b) => a - b);

describe("subscribers", () => {
  test("get what matches from then on, through any router, and no task is made", async () => {
    const [a, b] = [await join(0, { identity: "ci" }), await join(1)];
    await a.publish("code.merged", "before");
    const [one, deep] = [await collect(b, "code.*"), await collect(a, "code.**")];
    await Promise.all(["code", "docs.merged", "code.a.b"].map((topic) => a.publish(topic)));
    const { id } = await a.publish("code.merged", { pr: 7 });
    await expect.poll(deep.topics).toEqual(["code.a.b", "code.merged"]);
    await expect
      .poll(() => one.notices)
      .toEqual([{ id, topic: "code.merged", data: { pr: 7 }, publisher: "ci", publishedAt: expect.any(Date) }]);
    expect((await a.tasks()).tasks).toEqual([]);
  });

  test("on different routers see one order, which keeps each publisher's", async () => {
    const meshes = [await join(0), await join(1)];
    const [first, second] = await Promise.all(meshes.map((mesh) => collect(mesh, "n.*")));
    const publishing = [];
    for (const number of range(600)) {
      publishing.push(...meshes.map((mesh, index) => mesh.publish(`n.${index}`, number)));
      if (number % 25 === 0) await new Promise(setImmediate);
    }
    await Promise.all(publishing);
    await expect.poll(() => [first.notices.length, second.notices.length]).toEqual([1200, 1200]);
    expect(first.notices).toEqual(second.notices);
    for (const topic of ["n.0", "n.1"]) {
      expect(first.notices.filter((notice) => notice.topic === topic).map(({ data }) => data)).toEqual(range(600));
    }
  });

  test.each(["stops", "goes silent"])(
    "and publishers move when their router %s, with no gap or repeat",
    async (how) => {
      const proxy = await proxyTo(0);
      const mesh = await join([proxy.url, cluster.urls[1]]);
      const publisher = how === "stops" ? mesh : await join(1);
      onTestFinished(() => cluster.startRouter(0));
      const seen = [];
      await mesh.subscribe("n", async ({ data }) => {
        seen.push(data);
        if (data === 40) await (how === "stops" ? cluster.stopRouter(0) : proxy.freeze());
      });
      for (const tens of range(30))
        await Promise.all(range(10).map((ones) => publisher.publish("n", tens * 10 + ones)));
      await publisher.publish("n", 300);
      await expect.poll(() => seen.at(-1)).toBe(300);
      expect(seen).toEqual(range(301));
    },
  );

  test("that stall delay nobody, and catch up later", async () => {
    const mesh = await join(0);
    const { open, opened } = gate();
    const slow = [];
    await mesh.subscribe("big", ({ data }) => opened.then(() => slow.push(data.number)));
    const quick = await collect(mesh, "big");
    const text = "x".repeat(300_000);
    await Promise.all(range(12).map((number) => mesh.publish("big", { number, text })));
    await expect.poll(() => quick.notices.length).toBe(12);
    open();
    await expect.poll(() => slow).toEqual(range(12));
  });

  test("go on after a handler throws, and stop when closed, even by their handler", async () => {
    const mesh = await join(0);
    const [seen, errors] = [[], []];
    const onError = (error, notice) => errors.push([error.message, notice.data]);
    const subscription = await mesh.subscribe(
      "n",
      async ({ data }) => {
        if (data === 0) throw new Error("oops");
        if (data === 2) await subscription.close();
        seen.push(data);
      },
      { onError },
    );
    const witness = await collect(mesh, "n");
    await Promise.all(range(5).map((number) => mesh.publish("n", number)));
    await expect.poll(() => [seen.length >= 2, witness.notices.length]).toEqual([true, 5]);
    await subscription.close();
    expect({ seen, errors }).toEqual({ seen: [1, 2], errors: [["oops", 0]] });
  });

  test("see nothing of another namespace, in a group or not", async () => {
    const [mesh, stranger] = [await join(0), await join(0, { namespace: `${namespace}.*` })];
    const all = [];
    for (const each of [mesh, stranger]) all.push(await collect(each, "**"), await collect(each, "**", { group: "g" }));
    await stranger.publish("t", "theirs");
    await mesh.publish("t", "ours");
    await expect.poll(() => all.map(({ data }) => data().join())).toEqual(["ours", "ours", "theirs", "theirs"]);
  });

  test.runIf(process.env.REACH_TEST_DRIVERS === "cluster")("cost NATS no consumer", async () => {
    const nats = await connectNats({ servers: process.env.REACH_TEST_NATS_URL });
    onTestFinished(() => nats.close());
    const { streams } = await nats.jetstreamManager();
    const mesh = await join(0);
    await Promise.all(range(20).map((index) => collect(mesh, `t.${index}`, index % 2 ? { group: "g" } : {})));
    // Other files' meshes share the server, so the inboxes cannot be counted here.
    const logs = (await streams.list().next()).filter(({ config }) => config.name.includes("-notices-"));
    expect(logs.length).toBeGreaterThan(0);
    expect(logs.filter(({ state }) => state.consumer_count > 0)).toEqual([]);
  });
});

test("one idempotency key, sent 50 times across routers, is one notice; with other data it is a conflict", async () => {
  const meshes = [await join(0), await join(1)];
  const { notices, data } = await collect(meshes[0], "order.*");
  const publish = (index, order) => meshes[index % 2].publish("order.paid", order, { idempotencyKey: "订单 *" });
  const replies = await Promise.all(range(50).map((index) => publish(index, 1)));
  await expect(publish(1, 2)).rejects.toMatchObject({ reason: "IDEMPOTENCY_CONFLICT" });
  await meshes[1].publish("order.paid", "last");
  await expect.poll(data).toEqual([1, "last"]);
  expect(new Set(replies.map(({ id }) => id))).toEqual(new Set([notices[0].id]));
  expect(replies.filter(({ duplicate }) => !duplicate)).toHaveLength(1);
});

describe("a group", () => {
  const group = { group: "workers" };

  test("spreads notices over its members on all routers, each to one", async () => {
    const meshes = [await join(0), await join(1), await join(1)];
    const members = await Promise.all(meshes.map((mesh) => collect(mesh, "job.*", group)));
    const other = await collect(meshes[0], "job.*", { group: "auditors" });
    const handled = () => sorted(members.flatMap(({ data }) => data()));
    // One at a time, so that the nearest router could take them all.
    for (const number of range(12)) {
      await meshes[0].publish("job.new", number);
      await expect.poll(() => handled().length, { interval: 2 }).toBe(number + 1);
    }
    for (const { notices } of members) expect(notices.length).toBeGreaterThanOrEqual(2);
    await Promise.all(range(48).map((number) => meshes[1].publish("job.new", number + 12)));
    await expect.poll(handled).toEqual(range(60));
    await expect.poll(other.data).toEqual(range(60));
  });

  test("gives a member no more than its concurrency, and the rest to others", async () => {
    const [a, b] = [await join(0), await join(1)];
    const { opened } = gate();
    const held = [];
    await a.subscribe("job", ({ data }) => held.push(data) && opened, { ...group, concurrency: 3 });
    await Promise.all(range(10).map((number) => a.publish("job", number)));
    await expect.poll(() => held).toEqual([0, 1, 2]);
    await expect.poll((await collect(b, "job", group)).data).toEqual(range(10).slice(3));
  });

  test("gives a notice to another member when the first dies in its handler", async () => {
    const proxy = await proxyTo(0);
    const [doomed, mesh] = [await join([proxy.url]), await join(1)];
    const { opened } = gate();
    const started = [];
    await doomed.subscribe("job", ({ id }) => started.push(id) && opened, group);
    const { id } = await mesh.publish("job");
    await expect.poll(() => started).toEqual([id]);
    const heir = await collect(mesh, "job", group);
    await proxy.close();
    await expect.poll(() => heir.notices).toMatchObject([{ id }]);
  });

  test("leaves a notice with a member that moves to another router", async () => {
    const [mover, mesh] = [await join(cluster.urls), await join(1)];
    onTestFinished(() => cluster.startRouter(0));
    const { open, opened } = gate();
    const started = [];
    await mover.subscribe("job", ({ data }) => started.push(data) && opened, group);
    await mesh.publish("job", 0);
    await expect.poll(() => started).toEqual([0]);
    await cluster.stopRouter(0);
    open();
    await mesh.publish("job", 1);
    await expect.poll(() => started).toEqual([0, 1]);
  });

  test("retries a notice whose handler throws, up to the limit of attempts", async () => {
    const mesh = await join(0);
    const runs = { flaky: 0, poison: 0, last: 0 };
    const handler = ({ data }) => {
      if (++runs[data] < 2 || data === "poison") throw new Error("not now");
    };
    await mesh.subscribe("job", handler, { ...group, onError() {} });
    await Promise.all([mesh.publish("job", "flaky"), mesh.publish("job", "poison")]);
    await expect.poll(() => runs.poison).toBe(limits.maxAttempts);
    // Its retry comes after any that the others could still have had.
    await mesh.publish("job", "last");
    await expect.poll(() => runs).toEqual({ flaky: 2, poison: limits.maxAttempts, last: 2 });
  });

  test("keeps its place while it has no member, and a close finishes the running handler", async () => {
    const [a, b] = [await join(0), await join(1)];
    const { open, opened } = gate();
    const events = [];
    const first = await a.subscribe("job", () => events.push("start") && opened.then(() => events.push("end")), group);
    await Promise.all([a.publish("job", 0), a.publish("job", 1)]);
    await expect.poll(() => events).toEqual(["start"]);
    const closing = first.close();
    setImmediate(open);
    await closing;
    expect(events).toEqual(["start", "end"]);
    await a.publish("job", 2);
    const second = await collect(b, "job", group);
    await expect.poll(() => sorted(second.data())).toEqual([1, 2]);
  });
});

describe("with agents", () => {
  test("what a handler leaves behind waits for the whole of a close", async () => {
    const mesh = await join(0);
    let afterClose: string | undefined;
    async function close() {
      await mesh.close();
      afterClose = await mesh.agents().then(
        () => "still open",
        ({ reason }) => reason,
      );
    }
    await mesh.serve({ name: "worker", capabilities: { work: () => null } });
    await mesh.subscribe("stop", () => void setImmediate(close));
    await (await join(1)).publish("stop");
    await expect.poll(() => afterClose).toBeDefined();
    expect(afterClose).toBe("CANCELED");
  });

  test("a broadcast reaches every instance", async () => {
    const heard = [[], []];
    for (const [router, own] of heard.entries()) {
      const onBroadcast = ({ data }) => void own.push(data);
      await (await join(router)).serve({ name: "worker", capabilities: { work: () => null }, onBroadcast });
    }
    await (await join(0)).broadcast({ reload: true });
    await expect.poll(() => heard).toEqual([[{ reload: true }], [{ reload: true }]]);
  });

  test("a handler publishes as its task unless detached, and a subscription never runs as it", async () => {
    const mesh = await join(0, { identity: "program" });
    const { notices } = await collect(await join(1), "out.*");
    async function work() {
      await mesh.subscribe("in", () => mesh.publish("out.relayed"));
      await mesh.publish("out.own");
      await mesh.publish("out.detached", null, { detached: true });
      await mesh.publish("in");
    }
    await mesh.serve({ name: "worker", capabilities: { work } });
    const handle = await mesh.submit("work", null);
    await handle.result();
    const { traceId } = await handle.get();
    await expect
      .poll(() => notices.map((notice) => [notice.topic, notice.publisher, notice.taskId, notice.traceId]))
      .toEqual([
        ["out.own", "worker", handle.id, traceId],
        ["out.detached", "program", undefined, undefined],
        // It carries on the trace of the notice that it answers.
        ["out.relayed", "program", undefined, traceId],
      ]);
  });
});

describe("input", () => {
  test("a bare client's JSON arrives byte for byte, and once though it is sent through both routers", async () => {
    const channels = cluster.urls.map((url) => new Channel("the router", url));
    const principal = { namespace, identity: "bare" };
    const stream = channels[1].duplex(NoticeService.method.subscribe, principal).on("error", () => {});
    onTestFinished(() => {
      stream.cancel();
      for (const channel of channels) channel.close();
    });
    const frames = [];
    stream.on("data", (frame) => frames.push(frame) && frame.heartbeat && stream.write({ heartbeat: true }));
    stream.write({ subscription: { pattern: "t" } });
    await expect.poll(() => frames[0]?.welcome).toBeDefined();
    const send = (router: number, id: string, json: string) =>
      channels[router].unary(
        NoticeService.method.publish,
        { notices: [{ id, topic: "t", data: toPayload(json) }] },
        { principal },
      );
    const json = '{ "id": 18446744073709551617,\n "one": 1.0, "😀": "\\u00e9" }';
    await Promise.all(range(10).map((index) => send(index % 2, "same", json)));
    await send(0, "last", "0");
    await expect
      .poll(() => frames.flatMap(({ deliveries }) => deliveries.map(({ notice }) => notice.data.body.value)))
      .toEqual([json, "0"]);
  });

  test("data at the limit arrives; one byte more, or a bad topic, fails alone", async () => {
    const mesh = await join(0);
    const { data } = await collect(await join(1), "t");
    // Each takes two bytes as JSON, and would take four if it were escaped again.
    const full = '"'.repeat(defaultLimits.maxInlinePayloadBytes / 2 - 1);
    const results = await Promise.allSettled([
      mesh.publish("t", `${full}x`),
      mesh.publish("reach.alert"),
      mesh.publish("t..u"),
      mesh.publish("t", 1n),
      mesh.publish("t", full),
    ]);
    expect(results.map(({ reason }) => reason?.reason)).toEqual([
      "TOO_LARGE",
      "INVALID_ARGUMENT",
      "INVALID_ARGUMENT",
      "INVALID_ARGUMENT",
      undefined,
    ]);
    await expect.poll(data).toEqual([full]);
  });

  test("a bad subscription is refused with its cause", async () => {
    const mesh = await join(0);
    await expect(collect(mesh, "a.**.b")).rejects.toThrow("misplaced wildcard");
    await expect(collect(mesh, "a", { gruop: "g" })).rejects.toThrow('the nearest is "group"');
    await expect(collect(mesh, "a", { concurrency: 2 })).rejects.toThrow('needs a "group"');
    await expect(mesh.subscribe("a")).rejects.toThrow("must be a function");
  });

  test("odd names work as topics, patterns and groups, or are refused, and reach nobody else", async () => {
    const [a, b] = [await join(0), await join(1)];
    const names = ["a.b", ">", "a b", "翻译", "a:b", "a%3Ab", "é".repeat(128)];
    const plain = await Promise.all(names.map((name) => collect(b, name)));
    const groups = await Promise.all([...names, "*"].map((group) => collect(b, "end", { group })));

    const refusals = { "a\nb": "INVALID_ARGUMENT", "": "INVALID_ARGUMENT", ["x".repeat(5000)]: "TOO_LARGE" };
    for (const [name, reason] of Object.entries(refusals)) {
      await expect(a.publish(name)).rejects.toMatchObject({ reason });
      await expect(collect(b, name)).rejects.toMatchObject({ reason });
      await expect(collect(b, "end", { group: name })).rejects.toMatchObject({ reason });
    }
    await expect(a.publish("*")).rejects.toMatchObject({ reason: "INVALID_ARGUMENT" });

    await Promise.all([...names, "end", ...names].map((topic) => a.publish(topic)));
    await expect.poll(() => plain.map(({ topics }) => topics())).toEqual(names.map((name) => [name, name]));
    await expect.poll(() => groups.map(({ topics }) => topics())).toEqual(groups.map(() => ["end"]));
  });
});
