import { JsonText } from "@agent-reach/sdk/verbatim";
import fc from "fast-check";
import { test } from "vitest";
import { $, actionOf, serve } from "./rig.suite.ts";

async function sent(t, http, input = {}, more = {}) {
  const server = await serve(t);
  await actionOf(t, { endpoints: server.url, ...http }, more).send(input);
  return server.requests[0];
}

const pieces = [
  "..",
  ".",
  "/",
  "\\",
  "?",
  "#",
  "&",
  "=",
  "%",
  "%2e",
  "+",
  " ",
  "\r\n",
  ";",
  ",",
  "@",
  "{a}",
  $("1"),
  '"',
  "é",
  "值",
  "😀",
  "\ud800",
  "\0",
  "a",
];
const hostile = fc.oneof(
  fc.array(fc.constantFrom(...pieces), { maxLength: 5 }).map((all) => all.join("")),
  fc.string({ unit: "binary", maxLength: 8 }),
  fc.string(),
);

export function testMapping() {
  const value = $("input.v");
  const queryOf = (text) => Object.fromEntries(new URLSearchParams(text));
  const places = {
    "{v} in the path": [
      { path: "/a/{v}/b" },
      ({ url }) => new URL(url, "http://127.0.0.1").pathname.split("/").map(decodeURIComponent),
      (v) => ["", "a", v, "b"],
    ],
    '"v" in the query': [{ path: "/?k=1", query: ["v"] }, ({ url }) => queryOf(url.slice(2)), (v) => ({ k: "1", v })],
    'the header "v"': [{ headers: ["v"] }, ({ headers }) => headers.v, (v) => v],
    'the cookie "v"': [
      { cookies: ["v"] },
      ({ headers }) => headers.cookie.split(/[;=]/).map(decodeURIComponent),
      (v) => ["v", v],
    ],
    '"v" in the form': [{ encoding: "form" }, ({ body }) => queryOf(body), (v) => ({ v })],
    "the body": [{ body: { note: `<${value}>` } }, ({ body }) => JSON.parse(body), (v) => ({ note: `<${v}>` })],
  };
  test.for(Object.keys(places))("any text arrives as itself in %s, or is refused by that name", async (place, t) => {
    const [http, read, expected] = places[place];
    const server = await serve(t);
    const action = actionOf(t, { endpoints: server.url, ...http });
    const arrives = async (v) => {
      const before = server.requests.length;
      const { code, message } = await action.send({ v }).catch((error) => error);
      if (code)
        t.expect([code, message, server.requests.length]).toEqual([
          "INVALID_INPUT",
          t.expect.stringContaining(place),
          before,
        ]);
      else t.expect(read(server.requests[before])).toEqual(expected(v));
    };
    await fc.assert(fc.asyncProperty(hostile, arrives), {
      seed: 1,
      numRuns: 80,
      examples: [[""], ...pieces.map((each) => [each])],
    });
    t.expect(server.requests.length).toBeGreaterThan(30);
  });

  test("a path's value cannot name another resource", async (t) => {
    const server = await serve(t);
    const action = actionOf(t, { url: `${server.url}/ü x/{id}.json?of={of}`, params: { of: $("task.caller") } });
    for (const id of ["", ".", "..", "../admin", "a\\..", null, [], [["a"]]]) {
      t.expect(await action.failure({ id })).toMatchObject({ code: "INVALID_INPUT", outcome: "unsent" });
    }
    await action.send({ id: "//a/b?c#d" });
    t.expect(server.requests.map(({ url }) => url)).toEqual(["/%C3%BC%20x/%2F%2Fa%2Fb%3Fc%23d.json?of=tester"]);
  });

  test("what is optional and absent is left out, and a null in JSON is kept", async (t) => {
    const http = {
      query: {
        a: $("input.?a"),
        b: $("input.b"),
        c: `is:${$("input.?c")}`,
        zero: $("input.zero"),
        none: $("input.none"),
      },
      headers: { "x-b": $("input.b") },
      body: { a: $("input.?a"), none: $("input.?none"), inner: { b: $("input.b"), no: false } },
    };
    const request = await sent(t, http, { zero: 0, none: null }, { input: { properties: { b: {} } } });
    t.expect(request).toMatchObject({ url: "/?zero=0", body: '{"none":null,"inner":{"no":false}}' });
    t.expect(request.headers).not.toHaveProperty("x-b");
  });

  test("a missing field that nothing calls optional is refused, since it may be a filter", async (t) => {
    const server = await serve(t);
    const { message } = await actionOf(t, {
      url: server.url,
      method: "DELETE",
      query: { id: $("input.id") },
    }).failure();
    t.expect(message).toMatch(/in the query, .*no field "id".*input\.\?field/);
    t.expect(server.requests).toEqual([]);
  });

  test.for([
    ["repeat", ["a,b", 2], "v=a,b&v=2"],
    ["repeat", { a: 1, b: [2, 3] }, "a=1&b=2&b=3"],
    ["comma", ["a", 2, true], "v=a,2,true"],
    ["comma", [], ""],
    ["pipe", ["a", "b"], "v=a|b"],
    ["space", ["a", "b"], "v=a b"],
    ["deep", { a: { b: [1, { c: 2 }] } }, "v[a][b][0]=1&v[a][b][1][c]=2"],
    ["json", { a: [1] }, 'v={"a":[1]}'],
  ])("the style %s writes %j", async ([style, v, written], t) => {
    const { url, body } = await sent(t, { query: ["v"], styles: { v: style }, encoding: "form" }, { v });
    t.expect([url.slice(2), body].map(decodeURIComponent)).toEqual([written, written]);
  });

  test("an item cannot become two, nor a key pose as another parameter", async (t) => {
    const query = { owner: "me", filter: $("input.?filter"), ids: $("input.?ids"), deep: $("input.?deep") };
    const { url } = await serve(t);
    const action = actionOf(t, { url: `${url}?shop=1`, query, styles: { ids: "pipe", deep: "deep" } });
    for (const input of [
      { filter: { owner: "you" } },
      { filter: { "shop[]": 2 } },
      { ids: ["a|b"] },
      { deep: { "a][b": 1 } },
    ]) {
      t.expect((await action.failure(input)).message).toContain(`"${Object.keys(input)}" in the query`);
    }
    t.expect((await action.failure({ ids: "x".repeat(70_000) })).message).toContain("the limit is 65536");
  });

  test("numbers keep their digits in every place", async (t) => {
    const input = new JsonText('{ "id": 18446744073709551617, "price": 1.0 }');
    const mapped = await sent(t, { path: "/{id}", query: ["price"], body: { n: $("input.id") } }, input);
    t.expect(mapped).toMatchObject({ url: "/18446744073709551617?price=1.0", body: '{"n":18446744073709551617}' });
    t.expect((await sent(t, {}, input)).body).toBe(input.text);
  });

  const typed = (type, body) => ({ encoding: "text", headers: { "Content-Type": type }, body });
  test.for([
    ["none for GET", { method: "GET" }, undefined, ""],
    ["none when null", { body: null }, undefined, ""],
    ["none when absent", { body: $("input.?other") }, undefined, ""],
    ["JSON for DELETE", { method: "DELETE", body: [value] }, "application/json", '["<\\"&"]'],
    ["plain text", { encoding: "text", body: value }, "text/plain; charset=utf-8", '<"&'],
    ["XML with its values escaped", typed("text/xml", `<a>${value}</a>`), "text/xml", "<a>&#60;&#34;&#38;</a>"],
    ["JSON text with its values escaped", typed("a/b+json", `["${value}"]`), "a/b+json", '["<\\"&"]'],
  ])("a body is %s", async ([, http, type, body], t) => {
    const request = await sent(t, http, { v: '<"&' });
    t.expect([request.headers["content-type"], request.body]).toEqual([type, body]);
  });

  test("a file goes as the body or as a part of a form, and not within JSON", async (t) => {
    const file = new Blob([new Uint8Array([0, 255])], { type: "image/png" });
    const input = new JsonText('{"file":null,"tags":["a","b"]}', [{ pointer: "/file", value: file }]);
    t.expect(await sent(t, { body: $("input.file") }, input)).toMatchObject({
      bytes: Buffer.from([0, 255]),
      headers: { "content-type": "image/png" },
    });
    const { bytes, headers } = await sent(t, { encoding: "multipart" }, input);
    const form = await new Response(bytes, { headers }).formData();
    t.expect([form.getAll("tags"), form.get("file").size]).toEqual([["a", "b"], 2]);
    await t.expect(sent(t, {}, input)).rejects.toThrow("encoding: multipart");
  });

  test("a part of a form keeps its line ends, a mapping says that it is JSON, and no name adds a header", async (t) => {
    const input = { note: "a\nb\r", meta: { n: 1 }, 'x"\r\nX-Other: 1': "é" };
    const { bytes, body, headers } = await sent(t, { encoding: "multipart" }, input);
    const form = await new Response(bytes, { headers }).formData();
    t.expect(Object.fromEntries(form)).toEqual({ ...input, meta: '{"n":1}' });
    t.expect(body).toContain('name="meta"\r\nContent-Type: application/json\r\n');
    t.expect(body).not.toContain("\nX-Other");
  });

  test("the request id, the key, the order and the trace go along", async (t) => {
    const server = await serve(t);
    await actionOf(t, { url: server.url }).send({}, { orderingKey: "café 1", sequence: 7 });
    t.expect(server.requests[0].headers).toMatchObject({
      "x-request-id": "request-1",
      "idempotency-key": "request-1",
      "x-ordering-key": "caf%C3%A9%201",
      "x-sequence-number": "7",
      traceparent: t.expect.stringMatching(/^00-0af7651916cd43dd8448eb211c80319c-[\da-f]{16}-01$/),
    });
  });
}
