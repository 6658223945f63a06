// Input far past each stated limit. No test is timed: a refusal is quick if it comes before the input has all been sent.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { connect } from "node:http2";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { toPayload } from "@agent-reach/protocol";
import { expect, onTestFinished, test } from "vitest";
import { cliPath, runProcess, tempFolder } from "../../support/processes.ts";
import { isHunt } from "../chance.ts";
import { adminToken, heapCap, type Scene, sha256 } from "./scene.ts";
import { methodNamed } from "./wire.ts";

const MiB = 1024 * 1024;
const many = <Item>(length: number, item: (text: string) => Item = (text) => text) =>
  Array.from({ length }, (_, n) => item(`n${n}`));
const long = "x".repeat(3 * MiB);
const deep = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
/** A gigabyte of zeros, in a megabyte. */
const bomb = () => Buffer.concat(Array(1024).fill(gzipSync(Buffer.alloc(MiB))));
/** Each names the one before nine times. */
const aliases = many(30).reduce(
  (yaml, name, n) => `${yaml}${name}: &${name} [${n ? Array(9).fill(`*n${n - 1}`) : "x"}]\n`,
  "",
);
const doubling = {
  $ref: "#/$defs/n0",
  $defs: Object.fromEntries(
    many(60).map((name, n) => [name, n < 59 ? { anyOf: Array(2).fill({ $ref: `#/$defs/n${n + 1}` }) } : false]),
  ),
};

const task = (fields) => [
  "Submit",
  { tasks: [{ id: randomUUID(), capability: "echo", input: toPayload("{}"), ...fields }] },
];
const card = (fields) => ["Attach", { hello: {}, instance: { id: randomUUID(), card: { name: "large", ...fields } } }];
const entry = (fields) => ["WriteEntries", { entries: [{ id: randomUUID(), type: "note", ...fields }] }];
const apply = (...texts: string[]) => [
  "ApplyConfig",
  { requestId: randomUUID(), files: texts.map((text, n) => ({ name: `${n}`, text })) },
];
const question = (request) =>
  task({ capability: "reach.ask", input: toPayload(JSON.stringify({ question: "Which?", ...request })) });
const checked = (schema, value) => question({ schema, defaultJson: JSON.stringify(value), timeoutMs: 1000 });
const workflow = (fields) =>
  apply(JSON.stringify({ kind: "Workflow", name: "w", steps: { a: { value: 1 } }, ...fields }));
const policy = (fields) => apply(JSON.stringify({ kind: "Policy", capability: "echo", ...fields }));
const blob = { id: sha256("").toString("hex"), size: 0 };

/** What is sent, and the limit as its refusal must name it. */
const overGrpc: Record<string, [limit: RegExp, request: () => unknown[]]> = {
  "a name": [/256/, () => task({ capability: long })],
  "an id": [/64/, () => task({ id: long })],
  "an inline input": [/524288/, () => task({ input: toPayload(`[${"{},".repeat(MiB)}0]`) })],
  "JSON's nesting": [/128/, () => task({ input: toPayload(deep(250_000)) })],
  "an input that is both long and deep": [/524288/, () => task({ input: toPayload(deep(1.9 * MiB)) })],
  labels: [/32/, () => task({ labels: Object.fromEntries(many(10_000, (name) => [name, ""])) })],
  "a selector's tags": [/32/, () => task({ selector: { agentTags: many(10_000) } })],
  "a selector's range": [/256/, () => task({ selector: { version: "1 || ".repeat(500_000) } })],
  allow: [/64/, () => task({ allow: { patterns: many(10_000) } })],
  dependencies: [/1000/, () => task({ dependsOn: many(10_000) })],
  "a duration": [/315360000000/, () => task({ delayMs: 2n ** 62n })],
  "a payload's files": [
    /1000/,
    () => task({ input: { ...toPayload("null"), attachments: many(10_000, () => ({ blob })) } }),
  ],
  "the names of a payload's files": [
    /262144/,
    () => task({ input: { ...toPayload("null"), attachments: [{ blob, name: long }] } }),
  ],
  "a payload by reference": [/67108864/, () => ["StartUpload", { blob: { ...blob, size: 2 ** 32 - 1 } }]],
  "tasks in one RPC": [/10000/, () => ["Submit", { tasks: Array(20_000).fill({}) }]],
  "two million empty tasks": [/100000/, () => ["Submit", Buffer.alloc(4 * MiB, Buffer.from([10, 0]))]],
  "two million unknown fields": [/100000/, () => ["Exchange", Buffer.alloc(4 * MiB, Buffer.from([120, 0]))]],
  "a card": [/1048576/, () => card({ description: long })],
  "a card's capabilities": [/1000/, () => card({ capabilities: many(10_000, (name) => ({ name })) })],
  concurrency: [/100000/, () => card({ concurrency: 2 ** 32 - 1 })],
  "a notice": [/524288/, () => ["Publish", { notices: [{ id: "n", topic: "a", data: toPayload(`"${long}"`) }] }]],
  "a board's value": [
    /524288/,
    () => ["WriteBoard", { project: "p", key: "k", writeId: "w", action: { case: "valueJson", value: deep(MiB) } }],
  ],
  "an entry's summary": [/4096/, () => entry({ summary: long })],
  "an entry's parents": [/1000/, () => entry({ parentIds: many(10_000) })],
  "an entry's audience": [/100/, () => entry({ visibleTo: { names: many(10_000) } })],
  "entries in one write": [/1000/, () => ["WriteEntries", { entries: Array(10_000).fill({}) }]],
  "a search of the context": [/16384/, () => ["SearchEntries", { query: long }]],
  "a search for capabilities": [/8192/, () => ["FindCallable", { query: long }]],
  "a token's rights": [
    /4096/,
    () => [
      "CreateToken",
      { token: { id: "0".repeat(16), sha256: sha256("") }, identity: "a", rights: { call: many(10_000) } },
    ],
  ],
  "a question's schema": [/65536/, () => question({ schema: { enum: many(30_000) } })],
  "a question's approvers": [/100/, () => question({ approvers: many(10_000) })],
  "a schema's references": [/limit of \d+ uses of \$ref/, () => checked(doubling, 1)],
  "a schema's pattern": [/limit of 1000 ms/, () => checked({ pattern: "^(\\p{L}+\\s?)*$" }, `${"a".repeat(100)}!`)],
  "an apply's files": [/1000 files/, () => apply(...many(10_000))],
  "an apply's size": [/1048576/, () => apply(long)],
  "an apply's nesting": [/128/, () => apply("[".repeat(MiB))],
  "an apply's aliases": [/1048576/, () => apply(aliases)],
  "a policy's Limits": [/limit is 16$/, () => policy({ limits: many(1000) })],
  "a policy's callers": [/limit is 256$/, () => policy({ callers: many(1000) })],
  "an expression's nesting": [
    /deep|limit|at most/,
    () => workflow({ output: `\${{ ${"(".repeat(100_000)}1${")".repeat(100_000)} }}` }),
  ],
  "an expression's pattern": [/4000/, () => workflow({ output: '${{ input.matches("a{1000000000}") }}' })],
};

/** These take a second of CPU or more to reach their limits, as do the other tests that only a hunt runs. */
const costly: typeof overGrpc = {
  "an apply's tokens": [/250000/, () => apply(`[${"a,".repeat(500_000)}]`)],
  "a workflow's steps": [
    /1000/,
    () => workflow({ steps: Object.fromEntries(many(3000, (name) => [name, { value: 1 }])) }),
  ],
};

/** The most that a process has had in memory, of which its heap is only a part. */
const peakMiBIn = (status: string) => Number(/VmHWM:\s*(\d+)/.exec(status)[1]) / 1024;
const peakMiB = (pid: number) => peakMiBIn(readFileSync(`/proc/${pid}/status`, "utf8"));

export function testLimits(sceneOf: () => Scene) {
  test.for(Object.entries({ ...overGrpc, ...(isHunt && costly) }))("over gRPC: %s", async ([, [limit, build]]) => {
    const [name, request] = build();
    const { call, first, ended } = sceneOf().open(methodNamed(name), sceneOf().admin);
    call.write(request);
    if (methodNamed(name).methodKind === "unary") call.end();
    const response = await first();
    const refusal = response
      ? (response.results?.[0].error ?? response.result?.value.problems?.[0])
      : (await ended).error;
    expect(refusal?.message).toMatch(limit);
    expect(refusal.message.length).toBeLessThan(1000);
    expect(refusal.reason ?? "TOO_LARGE").toMatch(/^(TOO_LARGE|INVALID_ARGUMENT)$/);
  });

  test.for([
    ["a message that is said to have a gigabyte, at its first bytes", () => [0, 1024 * MiB, Buffer.alloc(9)]],
    ["a message that inflates to a gigabyte", (body = bomb()) => [1, body.length, body]],
  ])("over gRPC: %s", async ([, build]) => {
    const session = connect(`http://${sceneOf().settings.REACH_URL}`);
    onTestFinished(() => session.destroy());
    const path = "/agentreach.router.v1.RouterService/Submit";
    const stream = session.request({
      ":method": "POST",
      ":path": path,
      "content-type": "application/grpc",
      "grpc-encoding": "gzip",
    });
    const [compressed, length, body] = build();
    const head = Buffer.from([compressed, 0, 0, 0, 0]);
    head.writeUInt32BE(length, 1);
    stream.on("error", () => {}).write(Buffer.concat([head, body]));
    const [headers] = await once(stream, "response");
    expect(headers).toMatchObject({ "grpc-status": "8", "grpc-message": expect.stringContaining("4194304") });
  });

  /** With no body, none is sent. One that is a stream never ends. */
  async function post(path: string, headers, body?: Buffer | string | Readable) {
    const common = {
      authorization: `Bearer ${adminToken}`,
      "reach-namespace": "wrong",
      "content-type": "application/json",
      "a2a-version": "1.0",
    };
    const request = httpRequest(sceneOf().settings.REACH_GATEWAY_URL + path, {
      method: "POST",
      agent: false,
      headers: { connection: "keep-alive", ...common, ...headers },
    });
    onTestFinished(() => void request.destroy());
    if (body instanceof Readable) body.pipe(request);
    else if (body) request.end(body);
    else request.flushHeaders();
    const [response] = await once(request, "response");
    request.on("error", () => {});
    if (body instanceof Readable) body.unpipe();
    return `${response.statusCode} ${await text(response)}`;
  }

  test.for(["/v1/call/echo", "/v1/context", "/mcp", "/a2a/echo"])(
    "over HTTP: a terabyte for %s, before any of it",
    async (path) => {
      expect(await post(path, { "content-length": 2 ** 40 })).toContain("limit of 67108864 bytes");
    },
  );

  test("over HTTP: a body that never ends", async () => {
    const chunk = Buffer.alloc(MiB, " ");
    const endless = new Readable({ read: () => endless.push(chunk) });
    expect(await post("/v1/submit/echo", {}, endless)).toMatch(/^413 .*limit of 67108864 bytes/);
  });

  test("over HTTP: a body that would inflate, headers, and nesting", async () => {
    expect(await post("/v1/call/echo", { "content-encoding": "gzip" }, bomb())).toMatch(/^400 .*uncompressed/);
    expect(await post("/v1/call/echo", { "reach-options": "x".repeat(70_000) })).toMatch(/^431 .*65536/);
    const nested = deep(4 * MiB);
    for (const path of ["/v1/call/echo", "/v1/context", "/mcp", "/a2a/echo"])
      expect(await post(path, {}, nested)).toContain("128 levels");
  });

  test.runIf(isHunt)("over HTTP: a body within the limit whose value would not fit in the heap", async () => {
    const content = `[${"{},".repeat(3 * MiB)}0]`;
    expect(await post("/v1/submit/nobody", {}, content)).toMatch(/^404 .*UNKNOWN_CAPABILITY/);
    expect(await post("/v1/context", {}, `{"tags":${content}}`)).toMatch(/^413 .*1048576/);
  });

  test("no service has passed 400 MiB, or logged any trouble", () => {
    for (const { pid, name } of sceneOf().members) expect(peakMiB(pid), name).toBeLessThan(400);
    expect(sceneOf().troubles()).toEqual([]);
  });

  test.for([
    ["apply FILE", /1048576/, 150],
    ["call echo @FILE", /268435456/, 150],
    ...(isHunt
      ? [
          ["context import FILE", /8388608/, 200],
          ["import openapi FILE", /67108864/, 150],
          ["batch echo FILE", /268435456/, 450],
        ]
      : []),
  ])("reach %s, with a file of 100 GiB", async ([command, limit, mostMiB]) => {
    const file = join(tempFolder(), "holes");
    writeFileSync(file, "");
    truncateSync(file, 100 * 1024 * MiB);
    // Not its `maxRSS`, which starts at that of the process that it was forked from.
    const reportStatus = `import { readFileSync } from "node:fs";
      process.on("exit", () => console.log(readFileSync("/proc/self/status", "utf8")));`;
    const args = [
      heapCap,
      "--import",
      `data:text/javascript,${encodeURIComponent(reportStatus)}`,
      cliPath,
      ...command.split(" ").map((word) => word.replace("FILE", file)),
    ];
    const { code, stdout, stderr } = await runProcess(process.execPath, args, {
      env: { ...sceneOf().settings, REACH_TOKEN: adminToken },
    });
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(limit) });
    expect(peakMiBIn(stdout)).toBeLessThan(mostMiB);
  });
}
