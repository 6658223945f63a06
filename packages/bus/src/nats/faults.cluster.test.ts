import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { defaultLimits } from "@agent-reach/protocol";
import { connect, type JetStreamManager } from "nats";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { freePort, startNats } from "../../../../scripts/servers.mjs";
import { startProxy } from "../../../../test/support/proxy.ts";
import { bodiesOf, inboxOf, log } from "../bus.suite.ts";
import { openNatsBus } from "./nats-bus.ts";

let server: Awaited<ReturnType<typeof startNats>>;
beforeEach(async () => {
  server = await startNats();
});
afterEach(() => server.stop());

async function open(limits = {}, url = server.url) {
  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(message);
  const bus = await openNatsBus({ url, mesh: "m", limits: { ...defaultLimits, ...limits }, warn });
  onTestFinished(() => bus.close());
  return Object.assign(bus, { warnings });
}

async function manage<T>(work: (manager: JetStreamManager) => Promise<T>) {
  const nats = await connect({ servers: server.url });
  return work(await nats.jetstreamManager()).finally(() => nats.close());
}
const consumers = () =>
  manage(async ({ streams }) =>
    (await streams.list().next()).reduce((sum, { state }) => sum + state.consumer_count, 0),
  );
const deleteConsumer = () =>
  manage(async ({ consumers }) => {
    const [{ stream_name, name }] = await consumers.list("m-v1-inbox").next();
    await consumers.delete(stream_name, name);
  });
const eventually = <T>(work: () => Promise<T>) => vi.waitFor(work, { timeout: 30_000, interval: 50 });

async function expectInboxWorks(bus, got: string[]) {
  await eventually(async () => {
    await bus.send("b", "again");
    expect(got).toContain("again");
  });
}

test("with no server, opening fails and names it without the password", async () => {
  const host = `127.0.0.1:${await freePort()}`;
  const error = await open({}, `nats://user:secret@${host}`).catch((error) => error);
  expect(error).toMatchObject({ reason: "UNAVAILABLE", message: expect.stringContaining(host) });
  expect(error.message).not.toContain("secret");
});

test("calls fail during an outage; after it, logs, followers and inboxes go on", async () => {
  const bus = await open();
  const { got } = await inboxOf(bus, "b");
  const followed: string[] = [];
  await bus.follow(log("t"), (body) => followed.push(body));
  await bus.append(log("t"), "before");
  await server.kill();
  await expect.poll(() => bus.ready()).toBe(false);
  await expect(bus.send("b", "lost")).rejects.toMatchObject({ reason: "UNAVAILABLE" });
  await expect(bus.append(log("t"), "lost")).rejects.toMatchObject({ reason: "UNAVAILABLE" });
  expect(bus.warnings[0]).toContain("reconnecting");
  await server.restart();
  await expectInboxWorks(bus, got);
  await eventually(() => bus.append(log("t"), "after"));
  expect(await bodiesOf(bus, log("t"))).toEqual(["before", "after"]);
  await expect.poll(() => followed).toContain("after");
  await expect.poll(() => bus.ready()).toBe(true);
});

test("a silent server fails calls by their deadline", async () => {
  const proxy = await startProxy(server.url);
  onTestFinished(() => proxy.close());
  const bus = await open({ requestTimeoutMs: 2000 }, proxy.url);
  proxy.freeze();
  await expect(bus.append(log("t"), "x")).rejects.toMatchObject({ reason: "UNAVAILABLE" });
  await expect.poll(() => bus.ready()).toBe(false);
  proxy.thaw();
  await expect.poll(() => bus.ready()).toBe(true);
});

test.each(["wiped", "restored from an older copy"])(
  "a reader misses nothing new after the store is %s",
  async (how) => {
    const [a, b] = [await open(), await open()];
    const { got } = await inboxOf(b, "b");
    const [store, copy] = [join(server.dir, "jetstream"), join(server.dir, "copy")];
    await a.append(log("t"), "first");
    cpSync(store, copy, { recursive: true });
    let position = 0;
    for (let count = 0; count < 20; count++) position = await a.append(log("t"), "old");
    await b.endOfLog(log("t"));
    await server.kill();
    rmSync(store, { recursive: true });
    if (how !== "wiped") cpSync(copy, store, { recursive: true });
    await server.restart();
    await expectInboxWorks(a, got);
    await eventually(async () => expect(await a.endOfLog(log("t"))).toBeGreaterThan(position));
    await eventually(async () => expect(await b.endOfLog(log("t"))).toBe(await a.endOfLog(log("t"))));
    const next = await eventually(() => a.append(log("t"), "new"));
    expect(await b.readLog(log("t"), position, 10)).toEqual([{ position: next, body: "new" }]);
  },
);

test("a deleted consumer is made again, and goes on where it was", async () => {
  const bus = await open();
  const { got } = await inboxOf(bus, "b");
  await bus.send("b", "1");
  await expect.poll(() => got).toEqual(["1"]);
  await deleteConsumer();
  await bus.send("b", "2");
  await expect.poll(() => got).toEqual(["1", "2"]);
});

test("a replica that only listens makes its deleted consumer again, and misses nothing", async () => {
  const [sender, listener] = [await open(), await open()];
  const { got } = await inboxOf(listener, "b");
  await deleteConsumer();
  await sender.send("b", "1");
  await expect.poll(() => got).toEqual(["1"]);
});

test("only inboxes cost consumers, and a dead replica's goes by itself", async () => {
  const [living, dying] = [await open({ leaseMs: 1000 }), await open({ leaseMs: 1000 })];
  const { inbox } = await inboxOf(living, "a");
  await inboxOf(dying, "b");
  await Promise.all(Array.from({ length: 200 }, (_, index) => living.follow(log(`t${index}`), () => {})));
  await living.readLog(log("t0"), 0, 1);
  expect(await consumers()).toBe(2);
  await dying.close();
  await expect.poll(consumers).toBe(1);
  await inbox.close();
  expect(await consumers()).toBe(0);
});

test("a changed retention applies to streams that exist", async () => {
  const first = await open();
  await first.append(log("t"), "old");
  await open({ eventRetentionMs: 200 });
  await expect.poll(() => bodiesOf(first, log("t"))).toEqual([]);
});
