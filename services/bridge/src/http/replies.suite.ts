import type { ServerResponse } from "node:http";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { ReachError } from "@agent-reach/sdk";
import { test } from "vitest";
import { taskErrorOf } from "./index.ts";
import { actionOf, json, refusingUrl, serve, until } from "./rig.suite.ts";

async function answering(t, status, headers, body, http = {}) {
  const { url } = await serve(t, (_request, response) => response.writeHead(status, headers).end(body));
  return actionOf(t, { url, ...http });
}

const typed = (type, more = {}) => ({ "content-type": type, ...more });
const asJson = typed("application/json");

export function testReplies() {
  test.for([
    [
      "JSON with a BOM and long numbers",
      asJson,
      '\ufeff{"id": 18446744073709551617, "p": 1.0}\n',
      '{"id": 18446744073709551617, "p": 1.0}',
    ],
    ["a type of JSON", typed("Application/Hal+JSON; charset=UTF-8"), "[1]", "[1]"],
    ["JSON with no type", {}, "[1]", "[1]"],
    ["text with no type", {}, "ok", '"ok"'],
    ["text that looks like JSON", typed("text/plain"), "007", '"007"'],
    ["Latin-1", typed("text/xml; charset=iso-8859-1"), Buffer.from("é", "latin1"), '"é"'],
    ["nothing", asJson, "", "null"],
    ["gzip", { "content-encoding": "gzip" }, gzipSync("[1]"), "[1]"],
    ["nothing in gzip", { "content-encoding": "gzip" }, "", "null"],
    ["Brotli", { "content-encoding": "br" }, brotliCompressSync("[1]"), "[1]"],
  ])("a reply of %s is the output", async ([, headers, body, text], t) => {
    t.expect((await (await answering(t, 200, headers, body)).send()).body).toMatchObject({ text, attachments: [] });
  });

  test.for(["image/png", "text/plain"])("bytes that are no text, as %s, are a file", async (type, t) => {
    const { body } = await (await answering(t, 200, typed(type), Buffer.from([0, 255]))).send();
    const [{ pointer, value }] = body.attachments;
    t.expect([pointer, value.type, [...new Uint8Array(await value.arrayBuffer())]]).toEqual(["", type, [0, 255]]);
  });

  test.for([
    ["broken JSON", asJson, '{"a":', "INVALID_OUTPUT"],
    ["JSON that is too deep", asJson, "[".repeat(200) + "]".repeat(200), "INVALID_OUTPUT"],
    ["a line that is not JSON", typed("application/jsonl"), "1\nnot", "INVALID_OUTPUT"],
    ["broken gzip", { "content-encoding": "gzip" }, "plain text", "INVALID_OUTPUT"],
    ["broken Brotli", { "content-encoding": "br" }, "plain text", "INVALID_OUTPUT"],
    ["an unknown encoding", { "content-encoding": "other" }, "a", "INVALID_OUTPUT"],
    ["one byte too many", {}, "a".repeat(2001), "TOO_LARGE"],
    ["too much once decompressed", { "content-encoding": "gzip" }, gzipSync(Buffer.alloc(1e6)), "TOO_LARGE"],
    ["a stream that is too long", typed("text/event-stream"), "data: 1\n\n".repeat(300), "TOO_LARGE"],
  ])("%s fails for good", async ([, headers, body, code], t) => {
    const failure = await (await answering(t, 200, headers, body, { maxReplyBytes: 2000 })).failure();
    t.expect(taskErrorOf(failure, true)).toMatchObject({
      name: "PermanentError",
      code,
      details: { status: 200, outcome: "done" },
    });
  });

  test("a reply of exactly the limit is taken, and one without end is cut off", async (t) => {
    t.expect(await (await answering(t, 200, {}, "abc", { maxReplyBytes: 3 })).output()).toBe("abc");
    let closed = false;
    const { url } = await serve(t, (_request, response) => {
      const more = () => response.write(Buffer.alloc(1 << 20));
      response.on("drain", more).on("close", () => (closed = true));
      more();
    });
    t.expect((await actionOf(t, { url }).failure()).message).toContain("limit of 10485760 bytes");
    await until(() => closed);
  });

  test.for([
    [
      "text/event-stream",
      ': hi\r\n\r\ndata: {"n":\r\ndata: 1.0}\r\n\r\n',
      "event: end\ndata: é\n\ndata: [DONE]",
      ['{"n":\n1.0}', '{"event":"end","data":"é"}'],
    ],
    ["application/x-ndjson", '{"n":1.0}\r\n\n"', 'é"', ['{"n":1.0}', '"é"']],
  ])("each event of %s is progress as it comes, and the output lists them", async ([type, first, rest, events], t) => {
    let open: ServerResponse;
    const { url } = await serve(t, (_request, response) => {
      open = response.writeHead(200, typed(type));
      open.write(first);
    });
    const progress = [];
    const reply = actionOf(t, { url }).send({}, { progress: ({ text }) => progress.push(text) });
    await until(() => progress.length === 1);
    open.end(rest);
    t.expect([(await reply).body.text, progress]).toEqual([`[${events}]`, events]);
  });

  test("an event that is too large for progress is still in the output", async (t) => {
    const progress = () => {
      throw new ReachError("TOO_LARGE", "the progress is too large");
    };
    t.expect(await (await answering(t, 200, typed("application/jsonl"), "1\n2")).output({}, { progress })).toEqual([
      1, 2,
    ]);
  });

  const permanent = (code) => ({ name: "PermanentError", code });
  const retried = (code) => ({ name: "ReachError", retryable: true, code });
  const after = (afterMs) => ({ name: "RetryAfterError", afterMs });
  const date = "Tue, 01 Jan 2030 00:00:00 GMT";
  test.for([
    [404, {}, permanent("HTTP_404")],
    [429, {}, permanent("HTTP_429")],
    [429, { "retry-after": "soon" }, permanent("HTTP_429")],
    [429, { "retry-after": "2" }, after(2000)],
    [429, { "retry-after": "999999999999" }, after(3_600_000)],
    [429, { date, "retry-after": "Tue, 01 Jan 2030 00:00:07 GMT" }, after(7000)],
    [429, { date, "retry-after": "Tue Jan  1 00:00:07 2030" }, after(7000)],
    [503, { date, "retry-after": "Mon, 01 Jan 2029 00:00:00 GMT" }, after(0)],
    [500, {}, retried("HTTP_500")],
  ])("%i with %j is retried only if that is safe and can help", async ([status, headers, ifIdempotent], t) => {
    const failure = await (await answering(t, status, headers, '{"why":"no"}')).failure();
    t.expect(taskErrorOf(failure, true)).toMatchObject(ifIdempotent);
    const details = { status, body: { why: "no" }, outcome: status >= 500 ? "unknown" : "refused" };
    t.expect(taskErrorOf(failure, false)).toMatchObject({ ...permanent(`HTTP_${status}`), details });
  });

  test("an error's details fit in a task's, whatever the body", async (t) => {
    const { details } = await (await answering(t, 500, {}, Buffer.alloc(1e6, 1))).failure();
    t.expect(details.body).toHaveLength(1200);
    t.expect(Buffer.byteLength(JSON.stringify(details))).toBeLessThan(8000);
  });

  test("a long error in JSON keeps its shape and its digits, and its message is quoted", async (t) => {
    const rows = JSON.stringify(Array(2000).fill({ "\u0001": "\u0001" }));
    const body = `{"id":18446744073709551617,"error":{"message":"no such order"},"rows":${rows}}`;
    const { message, details } = await (await answering(t, 404, asJson, body)).failure();
    t.expect(message).toMatch(/answered 404 Not Found: "no such order"$/);
    t.expect(details.body).toMatchObject({ id: "18446744073709551617", rows: t.expect.any(Array) });
    t.expect(Buffer.byteLength(JSON.stringify(details))).toBeLessThan(8000);
  });

  test("a request that was never sent is retried, idempotent or not", async (t) => {
    const failure = await actionOf(t, { url: await refusingUrl(t) }).failure();
    t.expect(taskErrorOf(failure, false)).toMatchObject({
      ...retried("UNREACHABLE"),
      message: t.expect.stringContaining("ECONNREFUSED"),
    });
  });

  const drip = (response) => {
    const timer = setInterval(() => response.write(" "), 5);
    response.on("close", () => clearInterval(timer));
  };
  test.for([
    ["is dropped", (response) => response.destroy(), "CONNECTION_LOST"],
    ["breaks off", (response) => response.write("{", () => response.destroy()), "CONNECTION_LOST"],
    ["never comes", () => {}, "TIMEOUT"],
    ["drips", drip, "TIMEOUT"],
  ])("a reply that %s leaves the outcome unknown", async ([, answer, fault], t) => {
    const server = await serve(t, (_request, response) => answer(response));
    const action = actionOf(t, { url: server.url, ...(fault === "TIMEOUT" && { timeout: "200ms" }) });
    // On a loaded machine the time may be up before there is a connection.
    const failure = await until(() => action.failure().then((each) => each.outcome !== "unsent" && each));
    t.expect(taskErrorOf(failure, true)).toMatchObject(retried(fault));
    t.expect(taskErrorOf(failure, false)).toMatchObject({ ...permanent("OUTCOME_UNKNOWN"), details: { fault } });
    await until(() => server.requests.length === 1);
  });

  test.for([false, true])("canceling the task closes the connection (reply begun: %s)", async (begun, t) => {
    const canceler = new AbortController();
    const cancel = () => canceler.abort("canceled");
    let closed = false;
    const { url } = await serve(t, (_request, response) => {
      response.on("close", () => (closed = true));
      if (begun) response.writeHead(200, typed("application/jsonl")).write("1\n");
      else cancel();
    });
    t.expect(await actionOf(t, { url }).failure({}, { signal: canceler.signal, progress: cancel })).toBe("canceled");
    await until(() => closed);
  });

  test("a HEAD gives its headers and no body", async (t) => {
    const { url } = await serve(t, (_request, response) =>
      json(response, 1, 200, { etag: "a", "content-encoding": "gzip" }),
    );
    t.expect(await actionOf(t, { url, method: "HEAD" }).send()).toMatchObject({
      headers: { etag: "a" },
      body: { text: "null" },
    });
  });
}
