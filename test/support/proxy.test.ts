import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { startProxy } from "./proxy.ts";

async function proxiedEcho() {
  const accepted = [];
  const server = createServer((socket) => accepted.push(socket.on("error", () => {}).pipe(socket)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy = await startProxy(`echo://127.0.0.1:${server.address().port}/path`);
  onTestFinished(async () => {
    await proxy.close();
    server.close();
  });
  function dial() {
    const socket = connect(proxy.port, "127.0.0.1").setEncoding("utf8");
    const client = { socket, heard: "" };
    socket.on("error", () => {}).on("data", (text) => (client.heard += text));
    return client;
  }
  async function echo(client, text) {
    client.socket.write(text);
    await expect.poll(() => client.heard).toContain(text);
    return client;
  }
  return { proxy, accepted, dial, echo };
}

test("a frozen connection carries neither bytes nor a close until the thaw, while new ones work", async () => {
  const { proxy, accepted, dial, echo } = await proxiedEcho();
  expect(proxy.url).toBe(`echo://127.0.0.1:${proxy.port}/path`);
  const old = await echo(dial(), "before ");
  proxy.freeze("existing");
  accepted[0].end("held");
  await expect.poll(proxy.openAtTarget).toBe(0);
  await echo(dial(), "new");
  expect([old.heard, old.socket.destroyed]).toEqual(["before ", false]);

  proxy.thaw();
  await once(old.socket, "close");
  expect(old.heard).toBe("before held");
});

test("cut and idle connections are closed at both ends", async () => {
  const { proxy, accepted, dial, echo } = await proxiedEcho();
  for (const close of [() => proxy.cut(), () => proxy.closeIdleAfter(50)]) {
    const { socket } = await echo(dial(), "hello");
    close();
    await expect.poll(() => socket.destroyed && accepted.at(-1).destroyed).toBe(true);
  }
  expect(proxy.accepted()).toBe(2);
});
