// Actions read from a file's text, against servers on loopback that end with their test.
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { encodeConfig, merge, readFiles } from "@agent-reach/config";
import { policiesOf } from "@agent-reach/config/in-force";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { vi } from "vitest";
import { HttpClient } from "./index.ts";

export const $ = (expression) => `\${{ ${expression} }}`;
export const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 5 });

export const json = (response, value, status = 200, headers = {}) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));

export async function serve(t, answer = (_request, response) => response.end()) {
  const seen = { requests: [], connections: 0 };
  const server = createServer(async (incoming, response) => {
    const bytes = await buffer(incoming).catch(() => Buffer.alloc(0));
    const { method, url, headers } = incoming;
    const request = { method, url, headers, bytes, body: `${bytes}` };
    seen.requests.push(request);
    answer(request, response);
  });
  // After a stall it would close a connection on which a request has already come.
  server.keepAliveTimeout = 0;
  server.on("connection", () => seen.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return Object.assign(seen, { port, url: `http://127.0.0.1:${port}` });
}

/** The test's own end of a connection: nothing listens on that port, and nothing else can take it meanwhile. */
export async function refusingUrl(t) {
  const socket = connect({ port: (await serve(t)).port, host: "127.0.0.1", localAddress: "127.0.0.1" });
  await once(
    socket.on("error", () => {}),
    "connect",
  );
  t.onTestFinished(() => socket.destroy());
  return `http://127.0.0.1:${socket.localPort}`;
}

export const taskOf = (more = {}) => ({
  id: "task-1",
  requestId: "request-1",
  traceId: "0af7651916cd43dd8448eb211c80319c",
  caller: "tester",
  labels: {},
  signal: new AbortController().signal,
  progress() {},
  ...more,
});

/** Gives a function that makes actions of one client. */
export function clientOf(t, settings = {}) {
  const client = new HttpClient({ env: {}, authenticated: false, ...settings });
  t.onTestFinished(() => client.close());
  return (http, { namespace = "default", ...more } = {}) => {
    const text = JSON.stringify({ kind: "Action", name: "a", http, ...more });
    const { documents, problems } = merge([], readFiles([{ name: "a.json", text }]), false);
    t.expect(problems).toEqual([]);
    const target = client.target({ ...policiesOf(encodeConfig(documents)).actions.get("a"), namespace });
    const callOf = (input = {}, task = {}) => ({
      input: input instanceof JsonText ? input : new JsonText(JSON.stringify(input)),
      task: taskOf(task),
    });
    const send = (input, task) => target.send(callOf(input, task));
    return {
      send,
      close: target.close,
      output: async (input, task) => JSON.parse((await send(input, task)).body.text),
      failure: (input, task) => send(input, task).then(t.expect.unreachable, (error) => error),
      follow: (followUp, input) => target.follow({ ...callOf(input), ...followUp }),
    };
  };
}

export const actionOf = (t, http, more = {}) => clientOf(t)(http, more);
