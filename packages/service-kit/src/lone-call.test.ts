import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { Channel, defaultLimits } from "@agent-reach/protocol";
import { Health, HealthCheckResponse_ServingStatus as ServingStatus } from "@agent-reach/protocol/health";
import { expect, onTestFinished, test } from "vitest";
import { serveGrpc } from "./grpc-server.ts";
import { createLog } from "./log.ts";

const options = { principal: { namespace: "default", identity: "test" } };

/** A channel to a real server, and the connections that it has made. */
async function openChannel() {
  const settings = { limits: defaultLimits, log: createLog("silent"), adminTokens: [] };
  const server = await serveGrpc({ routes: [], ready: () => true }, { host: "127.0.0.1", port: 0 }, settings);
  onTestFinished(server.stop);
  const sockets: Socket[] = [];
  const relay = createServer((socket) => {
    sockets.push(socket);
    const onward = connect(Number(server.address.split(":")[1]), "127.0.0.1");
    socket.on("error", () => onward.destroy()).pipe(onward);
    onward.on("error", () => socket.destroy()).pipe(socket);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close());
  const channel = new Channel("the service", `127.0.0.1:${relay.address().port}`);
  onTestFinished(() => channel.close());
  return {
    ask: async () => (await channel.unary(Health.method.check, {}, options)).status,
    watch: () => channel.stream(Health.method.watch, {}, options)[Symbol.asyncIterator]().next(),
    areOpen: () => sockets.map((socket) => !socket.readableEnded && !socket.destroyed),
  };
}

test("a channel hangs up after a lone call, and dials again for the next", async () => {
  const { ask, areOpen } = await openChannel();
  await ask();
  await expect.poll(areOpen).toEqual([false]);
  expect(await ask()).toBe(ServingStatus.SERVING);
  expect(areOpen()).toEqual([false, true]);
});

test("a channel that makes a second call, or opens a stream, keeps its connection", async () => {
  const [asking, watching, lone] = await Promise.all([1, 2, 3].map(openChannel));
  await Promise.all([asking.ask().then(asking.ask), watching.ask().then(watching.watch)]);
  // This one's time is up after that of the others would be.
  await lone.ask();
  await expect.poll(lone.areOpen).toEqual([false]);
  expect([asking.areOpen(), watching.areOpen()]).toEqual([[true], [true]]);
});
