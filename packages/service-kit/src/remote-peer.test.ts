import { once } from "node:events";
import { createServer } from "node:net";
import { defaultLimits, pause, ReachError } from "@agent-reach/protocol";
import { LeaseService } from "@agent-reach/protocol/lease";
import { expect, onTestFinished, test, vi } from "vitest";
import { serveGrpc } from "./grpc-server.ts";
import { createLog } from "./log.ts";
import { RemotePeer } from "./remote-peer.ts";
import { route } from "./service.ts";

const heartbeatMs = 50;
const options = { principal: { namespace: "default", identity: "router" } };
const { getRoster, watchRoster } = LeaseService.method;

/** It answers with its name, once `before` has resolved. */
async function startReplica(name: string) {
  const replica = { name, isReady: true, calls: 0, before: async () => {} };
  const handlers = {
    async getRoster() {
      replica.calls++;
      await replica.before();
      return { revision: name };
    },
    async *watchRoster(_, { signal }) {
      yield { revision: name };
      await pause(120_000, signal);
    },
  };
  const server = await serveGrpc(
    { routes: [route(LeaseService, handlers)], ready: () => replica.isReady },
    { host: "127.0.0.1", port: 0 },
    { limits: { ...defaultLimits, heartbeatMs, shutdownMs: 120_000 }, log: createLog("silent"), adminTokens: [] },
  );
  onTestFinished(server.stop);
  return Object.assign(replica, server);
}

/** `first` is the replica that the peer has chosen. */
async function startPair() {
  const replicas = await Promise.all(["a", "b"].map(startReplica));
  const addresses = replicas.map(({ address }) => address);
  const peer = new RemotePeer("the registry", addresses, defaultLimits, {});
  onTestFinished(() => peer.close());
  const ask = async () => (await peer.unary(getRoster, {}, options)).revision;
  const [first, second] = (await ask()) === "a" ? replicas : replicas.toReversed();
  return { first, second, ask, watch: () => peer.stream(watchRoster, {}, options)[Symbol.asyncIterator]() };
}

test("a stopping replica ends the call that it has begun, and another takes the rest", async () => {
  const { first, second, ask } = await startPair();
  let release = () => {};
  first.before = () => new Promise((resolve) => (release = resolve));
  const begun = ask();
  await expect.poll(() => first.calls).toBe(2);
  const stopped = first.stop();
  expect(await Promise.all([ask(), ask(), ask()])).toEqual(Array(3).fill(second.name));
  // The call must outlast the server's keepalives on the connection that the peer has left.
  await pause(4 * heartbeatMs);
  release();
  expect(await begun).toBe(first.name);
  await stopped;
});

test("a stopping replica's last reply arrives, though a keepalive is due before it has been sent", async () => {
  const { first, ask } = await startPair();
  let stopped: Promise<void> | undefined;
  first.before = async () => {
    stopped = first.stop();
    // It stalls in a timer, so that the keepalive's comes next.
    await pause(1);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2 * heartbeatMs);
  };
  expect(await ask()).toBe(first.name);
  await stopped;
});

test("a stream opens on the replica that is left, and with none a call fails", async () => {
  const { first, second, ask, watch } = await startPair();
  await first.stop();
  expect((await watch().next()).value.revision).toBe(second.name);
  await second.stop();
  await expect(ask()).rejects.toThrow(/^the registry at \S+ did not answer/);
});

test("a call that a replica has begun is not made again", async () => {
  const { first, second, ask } = await startPair();
  first.before = () => Promise.reject(new ReachError("UNAVAILABLE", "Postgres is away"));
  await expect(ask()).rejects.toThrow("Postgres is away");
  expect([first.calls, second.calls]).toEqual([2, 0]);
});

test("a replica that is not ready is left for one that is", async () => {
  const { first, second, ask, watch } = await startPair();
  const revisions = watch();
  await revisions.next();
  first.isReady = false;
  await expect(revisions.next()).rejects.toThrow(`the registry at ${first.address} is not ready`);
  expect(await ask()).toBe(second.name);
});

test("a replica that is gone from behind a proxy, which accepts and hangs up, is left at once", async () => {
  const live = await startReplica("live");
  const proxy = createServer((socket) => socket.destroy());
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  // It starts with the first.
  const random = vi.spyOn(Math, "random").mockReturnValue(0);
  const peer = new RemotePeer("the registry", [`127.0.0.1:${proxy.address().port}`, live.address], defaultLimits, {});
  random.mockRestore();
  onTestFinished(() => peer.close());
  expect((await peer.unary(getRoster, {}, options)).revision).toBe("live");
});
