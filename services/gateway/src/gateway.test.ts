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

  const response = await fetch(url, { method: "POST", body: "{}" });
  expect([response.status, response.headers.get("retry-after")]).toEqual([503, "1"]);
  const problem = await response.json();
  expect(problem).toMatchObject({ reason: "UNAVAILABLE", retryable: true });
  expect(problem.detail).not.toContain(router);
  expect(await gateway.whyNotReady()).toBe("no router answers; its log says why");
  expect(lines).toEqual([expect.stringContaining(router), expect.stringContaining(router)]);
  expect(lines.join()).not.toContain(secret);
});

test("any Host is taken only where a token is needed and the port is not local, and a malformed setting is named", () => {
  const read = (env, authenticates = false, local = true) =>
    readGatewaySettings(env, { authenticates, local }, pino({ enabled: false }));
  const hostsOf = (...given) => read(...given).allowedHosts;
  expect([hostsOf({}, true, false), hostsOf({}, true, true), hostsOf({}, false, false)]).toEqual([["*"], [], []]);
  expect(hostsOf({ REACH_ALLOWED_HOSTS: "a.example" }, true, false)).toEqual(["a.example"]);
  const tunnel = { REACH_GATEWAY_URL: "https://tunnel.example" };
  expect(read(tunnel)).toMatchObject({ publicUrl: undefined, allowedHosts: [] });
  expect(read({ ...tunnel, REACH_ALLOWED_HOSTS: "tunnel.example" }).publicUrl).toBe(tunnel.REACH_GATEWAY_URL);
  for (const origin of ["app.example", "localhost:5173", "https://app.example/page", "https://*.example", "null"]) {
    expect(() => read({ REACH_ALLOWED_ORIGINS: origin })).toThrow(`REACH_ALLOWED_ORIGINS has "${origin}"`);
  }
  expect(() => read({ REACH_ALLOWED_HOSTS: "https://a.example" })).toThrow("list names with no scheme");
});
