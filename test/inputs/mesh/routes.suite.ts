// Every route that the gateway lists, and its MCP and A2A doors, sent a valid request of which one part is wrong.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { patience, seed, seeded } from "../chance.ts";
import { crashWords, oddText, spoilText } from "../damage.ts";
import { adminToken, type Scene } from "./scene.ts";

interface Valid {
  method: string;
  /** With `{subject}` where an id or a name goes. */
  path: string;
  subject?: string;
  /** Of these and the optional headers, a request has only the one that is spoilt, and those that it needs. */
  query?: Record<string, string>;
  needed?: string[];
  optionalHeaders?: string[];
  headers?: Record<string, string>;
  body?: unknown;
}

const options = {
  priority: "high",
  labels: { a: "b" },
  agentTags: ["text"],
  version: "^1",
  maxAttempts: 2,
  budget: { cost: 1 },
  allow: ["a.*"],
  dependsOn: [],
  timeoutMs: 9000,
};
const headerValues = {
  "Reach-Options": JSON.stringify(options),
  "Idempotency-Key": '"a \\"key\\""',
  Prefer: "respond-async, wait=1",
  "Last-Event-ID": "1",
  traceparent: `00-${"a1".repeat(16)}-${"b2".repeat(8)}-01`,
  tracestate: "vendor=1",
  Accept: "text/event-stream;q=0.5, application/json",
  Authorization: `Bearer ${adminToken}`,
  "Reach-Namespace": "wrong",
  Origin: "http://localhost:5173",
  "Content-Type": "application/json; charset=utf-8",
};
const onAnyRoute = ["Accept", "Authorization", "Reach-Namespace", "Origin", "Content-Type"];

async function validRequests({ real, settings }: Scene): Promise<Valid[]> {
  const { paths } = await (
    await fetch(`${settings.REACH_GATEWAY_URL}/openapi.json`, {
      headers: { authorization: headerValues.Authorization },
    })
  ).json();
  const subjects = { context: real.entry, questions: real.question, "dead-letters": real.failed, traces: real.trace };
  const bodies = {
    context: {
      type: "note",
      content: { a: 1 },
      summary: "s",
      tags: ["t"],
      parents: [real.entry],
      visibleTo: ["a"],
      retention: "transient",
    },
    answer: { a: 1 },
    cancel: { reason: "enough" },
    feedback: { score: 0.5 },
    retry: { fromStart: true },
    replay: { fromStart: true },
    pause: { agent: "nobody" },
    resume: { agent: "nobody" },
  };
  const valueFor = ({ name, schema }) =>
    ({ project: "launch", key: "plan", label: "order=1", capability: "echo" })[name] ??
    schema.enum?.[0] ??
    schema.items?.enum?.[0] ??
    { integer: "100", boolean: "true", "date-time": "2030-01-31T09:00:00Z" }[schema.format ?? schema.type] ??
    "parcel";
  const listed = Object.entries(paths).flatMap(([path, item]) =>
    Object.entries(item).map(([method, { parameters = [] }]) => {
      const inQuery = parameters.filter((each) => each.in === "query");
      const named = JSON.stringify(parameters).toLowerCase();
      return {
        method,
        path: path.replace(/\{\w+\}/, "{subject}"),
        subject: path.includes("{capability}")
          ? "echo"
          : path.includes("{")
            ? (subjects[path.split("/")[2]] ?? real.task)
            : undefined,
        query: Object.fromEntries(inQuery.map((each) => [each.name, valueFor(each)])),
        needed: inQuery.filter(({ required }) => required).map(({ name }) => name),
        optionalHeaders: Object.keys(headerValues).filter((name) => named.includes(name.toLowerCase())),
        body: method === "post" ? (bodies[path.split("/").at(-1)] ?? { text: "hi" }) : undefined,
      };
    }),
  );

  const rpc =
    (path: string, headers) =>
    ([method, params]) => ({ method: "post", path, headers, body: { jsonrpc: "2.0", id: 1, method, params } });
  const parts = [{ text: "hi" }, { data: { text: "hi" } }, { raw: "aGk=", filename: "a.txt", mediaType: "text/plain" }];
  const a2a = { "A2A-Version": "1.0" };
  return [
    ...listed,
    ...Object.entries({
      initialize: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "a", version: "1" } },
      "tools/list": {},
      "tools/call": { name: "echo", arguments: { text: "hi" }, _meta: { progressToken: 1 } },
      "resources/read": { uri: `reach://context/${real.entry}/chain` },
    }).map(rpc("/mcp", { Accept: "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18" })),
    ...[
      ...parts.map((part) => [
        "SendMessage",
        {
          message: { messageId: randomUUID(), contextId: "c", role: "ROLE_USER", parts: [part] },
          configuration: { returnImmediately: true, historyLength: 1 },
        },
      ]),
      ["GetTask", { id: real.task, historyLength: 1 }],
      [
        "ListTasks",
        {
          contextId: "c",
          pageSize: 1,
          pageToken: "",
          status: "TASK_STATE_COMPLETED",
          statusTimestampAfter: "2020-01-01T00:00:00Z",
        },
      ],
    ].map(rpc("/a2a/echo", a2a)),
    {
      method: "get",
      path: "/a2a/{subject}/tasks",
      subject: "echo",
      headers: a2a,
      query: { pageSize: "1", pageToken: "e30" },
    },
    {
      method: "post",
      path: "/v1/callbacks/{subject}",
      subject: `d3Jvbmc.${real.callback}.reachcb_${"s".repeat(43)}`,
      body: {},
    },
  ];
}

/** As far as HTTP can carry it. A "%" is left as it is, so that escapes can be wrong too. */
const inUrl = (given: string) => given.toWellFormed().replace(/[^%]+/g, encodeURIComponent);
const inHeader = (given: string) => Buffer.from(given.replace(/\p{Cc}/gu, "")).toString("latin1");

function wrongRequests(valid: Valid, names: string[]) {
  const { method, path, subject, query = {}, needed = [], optionalHeaders = [], body } = valid;
  const spoilt = (given: string) =>
    fc.oneof(
      spoilText.map((spoil) => spoil(given)),
      oddText,
      fc.constantFrom(...names),
    );
  const header = (name: string) =>
    spoilt(headerValues[name]).map((value) => ({ headers: { [name]: inHeader(value) } }));
  const changes = [
    fc.oneof(...onAnyRoute.map(header)),
    ...optionalHeaders.map(header),
    ...Object.entries(query).map(([name, given]) => spoilt(given).map((value) => ({ query: { [name]: value } }))),
    ...(subject ? [spoilt(subject).map((value) => ({ subject: value }))] : []),
    ...Array(body ? 6 : 0).fill(spoilText.map((spoil) => ({ body: spoil(JSON.stringify(body)) }))),
  ];
  return fc.sample(fc.oneof(...changes), seeded(1.5 * changes.length)).map((change) => {
    const pairs = Object.entries({ ...Object.fromEntries(needed.map((name) => [name, query[name]])), ...change.query });
    const { Authorization, "Reach-Namespace": namespace } = headerValues;
    return {
      method,
      path: `${path.replace("{subject}", () => inUrl(change.subject ?? subject))}?${pairs.map(([name, value]) => `${name}=${inUrl(value)}`).join("&")}`,
      headers: {
        Authorization,
        "Reach-Namespace": namespace,
        "Content-Type": "application/json",
        ...valid.headers,
        ...change.headers,
      },
      body: change.body ?? JSON.stringify(body),
    };
  });
}

/** A call that is taken may rightly wait, so one that is slow to end is left. */
async function answerTo(gateway: string, { body, ...request }) {
  const mayWait = /^\/(v1\/call|mcp|a2a)|\/(result|events)\?/.test(request.path);
  const signal = AbortSignal.timeout(mayWait ? 2000 : 60_000);
  try {
    const [response] = await once(httpRequest(gateway, { ...request, signal }).end(body), "response");
    return { status: response.statusCode, body: await text(response) };
  } catch (error) {
    return mayWait && signal.aborted ? undefined : { status: 0, body: error.message };
  }
}

const failures = /"reason":"(INTERNAL|UNAVAILABLE)"|"code":-32603/;

export function testEveryRoute(sceneOf: () => Scene) {
  test("wrong requests get clear errors", { timeout: patience }, async () => {
    const scene = sceneOf();
    const valid = await validRequests(scene);
    const queue = valid.flatMap((each) => wrongRequests(each, scene.names));
    const faults = new Map<string, string>();
    const statuses = new Set<number>();
    const work = async () => {
      for (let request = queue.shift(); request; request = queue.shift()) {
        const { status, body } = (await answerTo(scene.settings.REACH_GATEWAY_URL, request)) ?? {
          status: 202,
          body: "",
        };
        statuses.add(status);
        const isUnexplained = status >= 400 && !/"(detail|message)":"[^"]/.test(body);
        if (status === 0 || status === 500 || isUnexplained || failures.test(body) || crashWords.test(body)) {
          faults.set(
            `${request.path.slice(0, 14)} ${status} ${body.slice(0, 250)}`,
            JSON.stringify(request).slice(0, 900),
          );
        }
      }
    };
    await Promise.all(Array.from({ length: 8 }, work));
    expect.soft(Object.fromEntries(faults), `seed ${seed}`).toEqual({});
    expect([...statuses]).toEqual(expect.arrayContaining([200, 400, 404]));
    expect(scene.troubles()).toEqual([]);
  });
}
