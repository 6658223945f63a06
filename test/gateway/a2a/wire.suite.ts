import { test } from "vitest";
import { z } from "zod";
import type { Scene } from "../scene.ts";
import { message } from "./client.ts";

const call = (method, params?) => JSON.stringify({ jsonrpc: "2.0", id: 7, method, params });
const send = (given, more = {}) => call("SendMessage", { message: given, ...more });

const refused: [body: string, code: number, message: RegExp, headers?: object][] = [
  ["{", -32700, /not JSON/],
  ["", -32600, /one JSON-RPC request/],
  [`[${call("GetTask")}]`, -32600, /one JSON-RPC request/],
  [call("message/send", {}), -32601, /no method "message\/send"/],
  [call("SendMessage"), -32602, /no "message"/],
  [call("GetTask", []), -32602, /form that GetTask takes/],
  [call("GetTask", { id: "../x" }), -32001, /has no task/],
  ...[null, {}, { text: { a: 1 } }, { raw: "not base64!" }, { text: "a", data: 1 }].map((part) => [
    send(message([part])),
    -32602,
    /parts\[0\] must have exactly one/,
  ]),
  [call("SendStreamingMessage", { message: message([]) }), -32602, /parts is empty/],
  [send(message("x", { messageId: "" })), -32602, /messageId is empty/],
  [send(message("x", { contextId: "c".repeat(257) })), -32602, /contextId .* is 257 bytes/],
  [send(message([{ data: { n: "one" } }])), -32602, /input\.n must be number/],
  [send(message("one")), -32005, /must be JSON with "n"/],
  [send(message([{ raw: "AA==", mediaType: "image/png" }])), -32005, /room for no file/],
  [send(message([{ data: JSON.parse(`${"[".repeat(200)}${"]".repeat(200)}`) }])), -32602, /128/],
  [send(message("x"), { configuration: { taskPushNotificationConfig: { url: "x" } } }), -32003, /no push/],
  [call("ListTasks", { pageSize: 101 }), -32602, /from 1 to 100/],
  [call("ListTasks", { pageToken: "nonsense" }), -32602, /pageToken/],
  [call("ListTasks", { status: "done" }), -32602, /name of a state/],
  [call("ListTasks", { statusTimestampAfter: "noon" }), -32602, /give a time/],
  [call("ListTasks"), -32009, /names no version/, { "a2a-version": "" }],
  [call("ListTasks"), -32005, /send application\/json/, { "content-type": "text/plain" }],
];

export function wireSuite(scene: Scene) {
  const headers = { "a2a-version": "1.0", "content-type": "application/json" };

  test("each is refused with its cause, and starts nothing", async (context) => {
    const { admin, fetch } = await scene.namespace(context);
    await admin.serve({ name: "w", capabilities: { work: { input: z.object({ n: z.number() }), handler: () => 0 } } });
    for (const [body, code, words, own] of refused) {
      const response = await fetch("/a2a/work", { method: "POST", body, headers: { ...headers, ...own } });
      const error = { code, message: context.expect.stringMatching(words) };
      context.expect.soft([response.status, (await response.json()).error], body).toMatchObject([200, error]);
    }
    context.expect((await admin.tasks()).tasks).toEqual([]);
  });

  test("the mesh's own refusals keep their reason and status", async (context) => {
    const { expect } = context;
    const { admin, as, fetch } = await scene.namespace(context);
    await admin.serve({ name: "w", capabilities: { work: () => 0 } });
    const stranger = await as("stranger", { call: ["other"] });
    const rpc = await stranger.fetch("/a2a/work", { method: "POST", headers, body: send(message("x")) });
    expect([rpc.status, await rpc.json()]).toMatchObject([
      403,
      { id: 7, error: { data: [{ reason: "PERMISSION_DENIED" }] } },
    ]);
    const body = JSON.stringify({ message: message("x") });
    const rest = await fetch("/a2a/absent/message:stream", { method: "POST", headers, body });
    const error = { code: 404, status: "NOT_FOUND", details: [{ reason: "UNKNOWN_CAPABILITY" }] };
    expect([rest.status, await rest.json()]).toMatchObject([404, { error }]);
    const paths = ["/a2a", "/a2a/.well-known/agent-card.json", "/a2a/reach.ask", "/a2a/work/nothing", "/a2a/%FF"];
    const statuses = await Promise.all(paths.map(async (path) => (await fetch(path, { headers })).status));
    expect(statuses).toEqual([404, 404, 404, 404, 400]);
  });
}
