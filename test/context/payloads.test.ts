import { createHash, randomBytes } from "node:crypto";
import { chunkBytes, toPayload } from "@agent-reach/protocol";
import { BlobService } from "@agent-reach/protocol/blob";
import { ContextService } from "@agent-reach/protocol/context";
import { NoticeService } from "@agent-reach/protocol/notice";
import { connectVerbatim, JsonText } from "@agent-reach/sdk/verbatim";
import { PermanentError } from "agent-reach";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { bareClient, cardOf, taskSpec } from "../support/bare-stubs.ts";
import { untilArchived, upTo } from "../support/fault-scenes.ts";
import { aborted, collect, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const [inline, most] = [2_000, 2 * chunkBytes + 1_000];
const setUp = useTwoRouters({ maxInlinePayloadBytes: inline, maxPayloadBytes: most });

const echo = (input) => input;
/** Text whose JSON has this many bytes, and far fewer characters. */
const textOf = (bytes: number) => "译".repeat(500) + "x".repeat(bytes - 1_502);
const large = textOf(inline + 1);
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const refusal = (reason, message) => ({ reason, retryable: false, message: expect.stringMatching(message) });
const byReference = (blob) => ({ body: { case: "blob", value: { blob } } });
const policy = (mesh, fields) =>
  mesh.config.apply([{ name: "p", text: JSON.stringify({ kind: "Policy", ...fields }) }]);

async function upload(client, data: Buffer) {
  const blob = { id: sha256(data), size: data.length };
  const { uploadId } = await client.unary(BlobService.method.startUpload, { blob });
  await client.unary(BlobService.method.writeChunk, { uploadId, data });
  await client.unary(BlobService.method.finishUpload, { uploadId, blobId: blob.id });
  return blob;
}

describe("size", () => {
  test.each([inline, inline + 1, most])("%i bytes pass as input, result, content and hand-off", async (bytes) => {
    const { caller, host, serve } = await setUp();
    const value = textOf(bytes);
    const handedOn = gate();
    await serve({
      echo,
      done: handedOn.open,
      join: (id) => host.task(id).result(),
      carried: (_, task) => task.context.content,
    });
    const first = await caller.submit("echo", value, { onComplete: "done" });
    const entry = await caller.context.write({ content: value });
    const arrived = await Promise.all([
      first.result(),
      caller.call("join", first.id, { dependsOn: [first] }),
      handedOn.opened.then(({ output }) => output),
      entry.content,
      host.context.get(entry.id).then(({ content }) => content),
      caller.call("carried", null, { context: entry.id }),
    ]);
    expect(arrived.map((one) => one === value)).toEqual(Array(6).fill(true));
  });

  test("one byte over is a permanent error that names the limit, and the tasks beside it are untouched", async () => {
    const { caller, serve } = await setUp();
    const handedOn = gate();
    await serve({ echo, done: handedOn.open, make: textOf });
    const tooLarge = refusal("TOO_LARGE", `${most + 1} bytes.*${most}`);
    const before = caller.call("echo", large);
    const making = await caller.submit("make", most + 1, { onComplete: "done" });
    const errors = [
      caller.call("echo", textOf(most + 1)),
      caller.call("echo", Buffer.alloc(most + 1)),
      caller.context.write({ content: textOf(most + 1) }),
      making.result(),
    ].map(failureOf);
    const dependent = failureOf(caller.call("echo", 1, { dependsOn: [making] }));
    expect(await Promise.all([before, caller.call("echo", "after")])).toEqual([large, "after"]);
    expect(await Promise.all(errors)).toMatchObject(Array(4).fill(tooLarge));
    expect((await handedOn.opened).error).toMatchObject(tooLarge);
    expect((await dependent).reason).toBe("DEPENDENCY_FAILED");
    expect((await making.get()).attempts).toHaveLength(1);
  });

  test("files may fill the limit, whatever inline JSON stands beside them", async () => {
    const { caller, serve } = await setUp();
    await serve({ echo });
    expect((await caller.call("echo", { name: "scan", data: Buffer.alloc(most) })).data.length).toBe(most);
  });

  test("JSON text that nests too deep is refused at any size", async () => {
    const mesh = await (await setUp()).join({}, connectVerbatim);
    const content = new JsonText("[".repeat(inline) + "]".repeat(inline));
    expect(await failureOf(mesh.context.write({ content }))).toMatchObject(refusal("TOO_LARGE", "128 levels"));
  });

  test("an error's text at its limit arrives whole, and one byte over is cut", async () => {
    const { caller, serve } = await setUp();
    await serve({ echo, fail: (bytes) => Promise.reject(new PermanentError("x".repeat(bytes))) });
    const [whole, cut, beside] = [
      failureOf(caller.call("fail", 8192)),
      failureOf(caller.call("fail", 8193)),
      caller.call("echo", 1),
    ];
    expect((await whole).message).toBe("x".repeat(8192));
    expect(await cut).toMatchObject({
      retryable: false,
      message: expect.stringMatching(/^x{8000,}.* 8193 bytes, and the limit is 8192\)$/),
    });
    expect(await beside).toBe(1);
  });

  test("what stays inline refuses more, and refuses bytes", async () => {
    const { mesh, namespace, caller, serve } = await setUp();
    await serve({ emit: (input, task) => task.emit(input) });
    expect(await failureOf(caller.publish("t", large))).toMatchObject(refusal("TOO_LARGE", `limit is ${inline}`));
    expect(await failureOf(caller.call("emit", large))).toMatchObject(refusal("TOO_LARGE", `limit is ${inline}`));
    for (const sent of [
      caller.publish("t", [Buffer.of(1)]),
      caller.board("p").set("k", new Blob([])),
      caller.call("emit", Buffer.of(1)),
    ]) {
      expect((await failureOf(sent)).message).toMatch(/holds a file or other bytes.*context entry/);
    }
    const client = bareClient(mesh.urls[0], { namespace });
    const data = byReference(await upload(client, Buffer.from("1")));
    const { results } = await client.unary(NoticeService.method.publish, { notices: [{ topic: "t", data }] });
    expect(results[0].error).toMatchObject(refusal("INVALID_ARGUMENT", "can only be inline"));
  });
});

test.each([
  ["inline", ""],
  ["by reference", large],
])("JSON %s keeps every byte through delay, retry, hand-off, hub, history and a second run", async (_, padding) => {
  const scene = await setUp();
  const mesh = await scene.join({}, connectVerbatim);
  const json = new JsonText(
    `{"a": 9007199254740993,\n"b":18446744073709551617, "c":[1,1.0,0.1,null,[],{}], "\\u0000":"${padding}"}`,
  );
  const handedOn = gate<JsonText>();
  const capabilities = {
    echo: (input, { attempt }) => (attempt === 1 ? Promise.reject(new Error("again")) : input),
    done: handedOn.open,
    join: async ({ text }) =>
      void (await mesh.context.write({ id: "e", content: await mesh.task(JSON.parse(text)).result() })),
  };
  await mesh.serve({ name: "worker", capabilities });
  const first = await mesh.submit("echo", json, { delayMs: 5, onComplete: "done" });
  await mesh.call("join", first.id, { dependsOn: [first] });
  expect((await mesh.context.get("e")).content).toEqual(json);
  expect((await handedOn.opened).text).toBe(
    `{"id":"${first.id}","capability":"echo","state":"succeeded","labels":{},"output":${json.text}}`,
  );
  await untilArchived(scene.mesh, scene.namespace, [first.id]);
  expect(await first.get()).toMatchObject({ input: json, output: json, attempts: [{}, {}] });
  expect(await (await mesh.retry(first.id)).result()).toEqual(json);
  // An ordinary connection parses numbers as JavaScript does.
  expect((await scene.caller.task(first.id).result()).a).toBe(2 ** 53);
});

describe("files and other bytes", () => {
  const shown = async (value) => {
    const bytes = value instanceof Blob ? new Uint8Array(await value.arrayBuffer()) : value;
    return [value.constructor.name, value.name, value.type, sha256(bytes)];
  };
  const samples = [
    new File([randomBytes(chunkBytes + 1)], "报价 1.pdf", { type: "application/pdf" }),
    new Blob(["hi"], { type: "text/plain" }),
    Buffer.from("pooled"),
    new Uint8Array([0, 1, 2, 255]).subarray(1),
    Buffer.alloc(0),
  ];

  test("arrive as the kind of value that was sent, whole or nested, in tasks and entries", async () => {
    const { caller, host, serve } = await setUp();
    let handedOn = gate();
    await serve({ echo, done: (outcome) => handedOn.open(outcome) });
    const expected = await Promise.all(samples.map(shown));
    expect(await Promise.all(samples.map((one) => caller.call("echo", one).then(shown)))).toEqual(expected);
    for (const padding of ["", large]) {
      handedOn = gate();
      const value = { "a/~b": Object.fromEntries([["__proto__", samples]]), at: new Date(0), padding };
      const { id } = await caller.context.write({ content: value });
      const output = await caller.call("echo", value, { onComplete: "done" });
      for (const got of [output, (await host.context.chain(id))[0].content, (await handedOn.opened).output]) {
        expect(await Promise.all(Object.values(got["a/~b"])[0].map(shown))).toEqual(expected);
      }
      expect(output).toMatchObject({ at: "1970-01-01T00:00:00.000Z", padding });
    }
  });

  test("are sent as they were at the call, and JSON that looks like them stays data", async () => {
    const { caller, serve } = await setUp();
    await serve({ echo });
    const buffer = Buffer.from("before");
    const sent = caller.call("echo", buffer);
    buffer.fill(0);
    expect(`${await sent}`).toBe("before");
    const lookalikes = [buffer.toJSON(), byReference({ id: sha256("before"), size: 6 }), '@{"v":1}\nnull'];
    expect(await caller.call("echo", lookalikes)).toEqual(lookalikes);
    expect((await failureOf(caller.call("echo", { raw: new ArrayBuffer(1) }))).message).toContain("new Uint8Array");
    expect(await failureOf(caller.call("echo", Array(1001).fill(buffer)))).toMatchObject(
      refusal("TOO_LARGE", /1001.*1000/),
    );
  });

  test("in a hidden entry cannot be found by guessing, and the entry can still be repeated", async () => {
    const { mesh, namespace, caller } = await setUp();
    const entry = { id: "verdict", content: [Buffer.from("yes"), large], visibleTo: ["judge"] };
    await caller.context.write(entry);
    expect((await caller.context.write(entry)).content).toEqual(entry.content);
    const outsider = bareClient(mesh.urls[0], { namespace });
    for (const guess of ["yes", JSON.stringify([null, large])]) {
      const read = outsider.unary(BlobService.method.readChunk, { blobId: sha256(guess) });
      expect((await failureOf(read)).reason).toBe("NOT_FOUND");
    }
  });
});

describe("by reference", () => {
  test("streams, batches, idempotency and the cache give the value", async () => {
    const { caller, serve } = await setUp();
    let runs = 0;
    await serve({ echo, cached: (input) => ++runs && input });
    expect((await collect(caller.stream("echo", large))).at(-1).data.output).toBe(large);

    const inputs = [large, 1, Buffer.of(2), 3];
    await caller.submitMany(
      inputs.map((input) => ({ capability: "echo", input })),
      { batch: "b" },
    );
    await caller.batch("b").wait();
    expect((await collect(caller.batch("b").results())).map(({ output }) => output)).toEqual(inputs);

    const once = (input) => caller.submit("echo", input, { idempotencyKey: "k" });
    expect([(await once(large)).duplicate, (await once(large)).duplicate]).toEqual([false, true]);
    expect((await failureOf(once(`${large}!`))).reason).toBe("IDEMPOTENCY_CONFLICT");

    await policy(caller, { capability: "cached", cache: "1m" });
    for (const input of [large, large, `${large}!`]) expect(await caller.call("cached", input)).toBe(input);
    expect(runs).toBe(2);
  });

  test("a dead letter is replayed, and a fallback is called, with the same input", async () => {
    const { caller, serve } = await setUp();
    let broken = true;
    await serve({ work: (input) => (broken ? Promise.reject(new Error("down")) : input), spare: (input) => [input] });
    const dead = await caller.submit("work", large, { maxAttempts: 1 });
    await failureOf(dead.result());
    await expect.poll(async () => (await caller.deadLetters.list()).letters.map(({ id }) => id)).toEqual([dead.id]);
    broken = false;
    expect(await (await caller.retry(dead.id)).result()).toBe(large);

    broken = true;
    await policy(caller, {
      capability: "work",
      maxAttempts: 1,
      breaker: { failures: 1, openFor: "1m", fallback: { capability: "spare" } },
    });
    await expect.poll(() => caller.call("work", large).catch(() => {})).toEqual([large]);
  });

  test("an ordering key and a writer keep their order past uploads, also one that is aborted", async () => {
    const { caller, serve } = await setUp();
    const ran = [];
    await serve({ note: ([n]) => void ran.push(n) });
    const stop = new AbortController();
    const calls = upTo(6).map((n) =>
      caller.call("note", [n, n % 2 ? "" : randomBytes(most / (n + 2))], {
        orderingKey: "k",
        signal: n === 2 ? stop.signal : undefined,
      }),
    );
    stop.abort();
    const outcomes = await Promise.allSettled(calls);
    expect([ran, outcomes[2].reason.reason]).toEqual([[0, 1, 3, 4, 5], "CANCELED"]);

    const writes = [
      { id: "a", content: large },
      { id: "b", parents: ["a"] },
    ];
    await Promise.all(writes.map((entry) => caller.context.write(entry)));
    expect(await caller.context.chain("b")).toMatchObject(writes);
  });

  test("a retried parent rejoins its children, and does not double its entries", async () => {
    const { caller, host, serve } = await setUp();
    const values = () => [large, new File(["a"], "f"), new File(["b"], "f"), new File(["b"], "f")];
    const written = [];
    let childRuns = 0;
    await serve({
      child: () => ++childRuns,
      async parent(_, { attempt, call }) {
        await Promise.all(values().map((value) => call("child", value)));
        const write = (content) => host.context.write({ content, visibleTo: ["judge"] });
        written.push((await Promise.all(values().map(write))).map(({ id }) => id));
        if (attempt === 1) throw new Error("again");
      },
    });
    await caller.call("parent");
    expect([childRuns, new Set(written[0]).size, written[1]]).toEqual([4, 4, written[0]]);
  });

  test("the agent applies its schemas, of either kind", async () => {
    const { caller, serve } = await setUp();
    const schema = { type: "object", required: ["n"], properties: { n: { type: "number" }, file: { type: "string" } } };
    await serve({
      plain: { input: schema, handler: echo },
      out: { output: schema, handler: echo },
      zod: { input: z.object({ n: z.number(), file: z.file() }), handler: echo },
    });
    const file = new File(["x"], "f");
    for (const [capability, reason] of [
      ["plain", "INVALID_INPUT"],
      ["zod", "INVALID_INPUT"],
      ["out", "INVALID_OUTPUT"],
    ]) {
      expect(await caller.call(capability, { n: 1, file, large })).toMatchObject({ n: 1, file: { name: "f" } });
      for (const bad of [
        { n: "1", file },
        { n: "1", large },
      ]) {
        expect(await failureOf(caller.call(capability, bad))).toMatchObject(refusal(reason, /put\.n/));
      }
    }
  });

  test("an upload and a download wait for the hub to come back", async () => {
    const { mesh, caller, serve } = await setUp();
    const finish = gate();
    await serve({ slow: (input) => finish.opened.then(() => `${input}!`), echo });
    const running = await caller.submit("slow", large);
    await untilState(running, "running");
    await mesh.stopHub();
    onTestFinished(mesh.startHub);
    finish.open();
    const waiting = [running.result(), caller.call("echo", `${large}?`)];
    expect(await caller.call("echo", "small")).toBe("small");
    await mesh.startHub();
    expect(await Promise.all(waiting)).toEqual([`${large}!`, `${large}?`]);
  });

  test("transfers go on through the other router when theirs stops", async () => {
    const { mesh, caller, serve } = await setUp();
    const first = gate();
    await serve({ echo: (input) => first.open() ?? input });
    const inputs = upTo(4).map(() => randomBytes(2 * chunkBytes + 1));
    const calls = Promise.all(inputs.map((input) => caller.call("echo", input).then(sha256)));
    await first.opened;
    onTestFinished(() => mesh.startRouter(0));
    await mesh.stopRouter(0);
    expect(await calls).toEqual(inputs.map(sha256));
  });

  test("an agent that closes delivers the output that it is uploading, whatever its handler left waiting", async () => {
    const { mesh, caller, join, serve } = await setUp();
    const finish = gate();
    await (await join()).serve({ name: "other", capabilities: { slow: (_, { signal }) => aborted(signal) } });
    const agent = await serve({ race: (_, { call }) => Promise.race([call("slow"), finish.opened.then(() => large)]) });
    const racing = await caller.submit("race", null);
    await untilState(racing, "suspended");
    await mesh.stopHub();
    onTestFinished(mesh.startHub);
    finish.open();
    await untilState(racing, "running");
    const closed = agent.close();
    await mesh.startHub();
    await closed;
    expect(await racing.get()).toMatchObject({ output: large, attempts: [{ outcome: "succeeded" }] });
  });

  test("a canceled handler stops waiting for its child's upload", async () => {
    const { mesh, caller, serve } = await setUp();
    const stopped = gate();
    await serve({ echo, parent: (_, { call }) => call("echo", large).catch(stopped.open) });
    await mesh.stopHub();
    onTestFinished(mesh.startHub);
    const parent = await caller.submit("parent", null);
    await untilState(parent, "running");
    await parent.cancel();
    expect((await stopped.opened).reason).toBe("CANCELED");
  });

  test("a page of search holds no more of them than one payload may", async () => {
    const { caller } = await setUp();
    const ids = ["a", "b", "c"];
    await Promise.all(
      ids.map((id) => caller.context.write({ id, content: Buffer.alloc(chunkBytes), summary: "scan" })),
    );
    const first = await caller.context.search("scan");
    const last = await caller.context.search("scan", { page: first.next });
    expect([first.entries.length, last.next]).toEqual([2, undefined]);
    expect([...first.entries, ...last.entries].map(({ id }) => id).sort()).toEqual(ids);
    expect((await caller.context.search("scan", { content: false })).entries).toHaveLength(3);
  });
});

describe("bare stubs", () => {
  test("can send by reference, and what names a bad blob fails alone and by name", async () => {
    const { mesh, namespace, caller, serve } = await setUp();
    await serve({ echo });
    const client = bareClient(mesh.urls[0], { namespace });
    const call = (input) => client.call(taskSpec("echo", "", { input }));
    const blob = await upload(client, Buffer.from("[1]"));
    expect((await call(byReference(blob))).output).toMatchObject(toPayload("[1]"));

    const absent = { id: sha256("absent"), size: 6 };
    const cases = [
      [byReference(absent), "NOT_FOUND", absent.id],
      [byReference({ ...blob, size: 4 }), "INVALID_ARGUMENT", "is 3 bytes"],
      [byReference(undefined), "INVALID_ARGUMENT", "not a blob's id"],
      [byReference(await upload(client, Buffer.from("{oops"))), "INVALID_INPUT", "is not JSON"],
      [byReference(await upload(client, Buffer.of(0xff))), "INVALID_INPUT", "not UTF-8"],
      [{ attachments: [{ pointer: "file", blob }] }, "INVALID_INPUT", "JSON Pointer"],
      [{ ...toPayload("{}"), attachments: [{ pointer: "/__proto__/x", blob }] }, "INVALID_INPUT", "must have null"],
      [
        toPayload(`@${JSON.stringify({ v: 1, json: { blob }, attachments: [] })}\nnull`),
        "INVALID_INPUT",
        "is not JSON",
      ],
    ];
    for (const [input, reason, message] of cases)
      expect.soft(await failureOf(call(input))).toMatchObject(refusal(reason, message));

    const entries = [{ id: "spoilt", content: byReference(await upload(client, Buffer.from("[oops"))) }];
    await client.unary(ContextService.method.writeEntries, { entries });
    expect((await failureOf(caller.context.search())).message).toMatch(/entry "spoilt" is not JSON/);

    const agent = await client.attach(cardOf("bare", "work"));
    const handle = await caller.submit("work", large);
    const { fence, input } = await agent.accept(handle.id);
    expect(input).toMatchObject(byReference({ id: sha256(JSON.stringify(large)), size: inline + 1 }));
    agent.send({ results: [{ fence, result: { case: "output", value: byReference(absent) } }] });
    expect(await failureOf(handle.result())).toMatchObject(refusal("INVALID_OUTPUT", absent.id));
  });
});
