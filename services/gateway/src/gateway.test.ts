import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { callbackUrlOf, defaultLimits, newCallbackSecret } from "@agent-reach/protocol";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { startGateway } from "./gateway.ts";
import { readGatewaySettings } from "./settings.ts";

async function addressOf(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

test("with no router to be had, a sender is told to try again, and neither it nor the log learns too much", async () => {
  const lines = [];
  const router = await addressOf(createTcpServer((socket) => socket.destroy()));
  const log = pino({}, { write: (line) => lines.push(line) });
  const gateway = startGateway({
    routers: { url: router },
    keys: [],
    settings: readGatewaySettings({}, { authenticates: false, local: true }, log),
    stopping: new AbortController().signal,
    limits: defaultLimits,
    log,
  });
  onTestFinished(() => gateway.close());
  const base = `http://${await addressOf(createServer(gateway.listener))}`;
  const secret = newCallbackSecret();
  const url = callbackUrlOf(base, { namespace: "default", id: randomUUID(), secret });

  for (const response of await Promise.all([fetch(url, { method: "POST", body: "{}" }), fetch(`${base}/healthz`)])) {
    expect([response.status, response.headers.get("retry-after")]).toEqual([503, "1"]);
    const problem = await response.json();
    expect(problem).toMatchObject({ reason: "UNAVAILABLE", retryable: true });
    expect(problem.detail).not.toContain(router);
  }
  expect(lines).toEqual([expect.stringContaining(router), expect.stringContaining(router)]);
  expect(lines.join()).not.toContain(secret);
});
