import { setImmediate as turn } from "node:timers/promises";
import { inspect } from "node:util";
import fc from "fast-check";
import { test } from "vitest";
import { $, clientOf, json, serve, until } from "./rig.suite.ts";
import { Scrubber } from "./scrubber.ts";

const secret = 'sk/9"Zq+planted&x=Y%41w';
const env = { REACH_SECRET_KEY: `${secret}\n`, REACH_SECRET_PAIR: "me:pass:word" };
const base64 = (text) => Buffer.from(text).toString("base64");
const bearer = { type: "bearer", secret: "KEY" };

async function issuer(t, lifeOf = () => 3600) {
  const server = await serve(t, (_request, response) => {
    const { length } = server.requests;
    json(response, { access_token: `planted-token-${length}`, expires_in: lifeOf(length) });
  });
  return Object.assign(server, {
    auth: { type: "oauth2", tokenUrl: `${server.url}/token`, clientId: "id", secret: "KEY" },
  });
}

export function testCredentials() {
  test.for([
    [bearer, { headers: { authorization: `Bearer ${secret}` } }],
    [
      { type: "basic", username: "mé", secret: "KEY" },
      { headers: { authorization: `Basic ${base64(`mé:${secret}`)}` } },
    ],
    [{ type: "basic", secret: "PAIR" }, { headers: { authorization: `Basic ${base64("me:pass:word")}` } }],
    [{ type: "apiKey", header: "Key", prefix: "Token", secret: "KEY" }, { headers: { key: `Token ${secret}` } }],
    [{ type: "apiKey", query: "key", secret: "KEY" }, { url: `/?a=1&key=${encodeURIComponent(secret)}` }],
    [{ type: "apiKey", cookie: "key", secret: "KEY" }, { headers: { cookie: `a=1; key=${secret}` } }],
  ])("%j is sent, in place of any input of its name", async ([auth, request], t) => {
    const server = await serve(t);
    const names = ["key", "a"];
    await clientOf(t, { env })({ url: server.url, auth, query: names, headers: names, cookies: names }).send({
      key: "mine",
      a: 1,
    });
    t.expect(server.requests).toMatchObject([request]);
  });

  test("with authentication on, a secret is one namespace's", async (t) => {
    const server = await serve(t);
    const all = { REACH_SECRET_KEY: "of-default", REACH_SECRET_TEAM_A__KEY: "of-team-a" };
    const inside = (namespace, authenticated = true) =>
      clientOf(t, { env: all, authenticated })({ url: server.url, auth: bearer }, { namespace });
    for (const action of [inside("default"), inside("team-a"), inside("other", false)]) await action.send();
    t.expect((await inside("other").failure()).message).toContain("set REACH_SECRET_OTHER__KEY where");
    for (const alike of ["team_a", "Team-A", "team.a"])
      t.expect((await inside(alike).failure()).code).toBe("MISCONFIGURED");
    t.expect(server.requests.map(({ headers }) => headers.authorization.slice(7))).toEqual([
      "of-default",
      "of-team-a",
      "of-default",
    ]);
  });

  test("a secret that no header can carry is named, and not shown", async (t) => {
    const { url } = await serve(t);
    const failure = await clientOf(t, { env: { REACH_SECRET_KEY: "planted\nline" } })({ url, auth: bearer }).failure();
    t.expect(failure.message).toContain("the secret KEY holds a character");
    t.expect(inspect(failure)).not.toContain("planted");
  });

  test("half of a surrogate pair in a client's id fails that action's calls, and not the making of its target", async (t) => {
    const { url } = await serve(t);
    const auth = { type: "oauth2", tokenUrl: "/token", clientId: "\ud800", secret: "KEY" };
    t.expect((await clientOf(t, { env })({ url, auth }).failure()).message).toContain('"clientId" holds half');
  });

  test("calls and actions share one token, which is fetched again when it expires", async (t) => {
    const [tokens, server] = [await issuer(t, (count) => (count === 1 ? "0" : 3600)), await serve(t)];
    const make = clientOf(t, { env });
    const actions = ["/a", "/b"].map((path) =>
      make({ url: server.url + path, auth: { ...tokens.auth, scopes: ["r", "w"] } }),
    );
    for (const expected of [1, 2, 2]) {
      await Promise.all([...actions, ...actions].map((action) => action.send()));
      t.expect(tokens.requests).toHaveLength(expected);
      t.expect(server.requests.at(-1).headers.authorization).toBe(`Bearer planted-token-${expected}`);
    }
    t.expect(tokens.requests[0]).toMatchObject({
      body: "grant_type=client_credentials&scope=r+w",
      headers: { authorization: `Basic ${base64(`id:${encodeURIComponent(secret)}`)}` },
    });
  });

  test("a 401 costs one new token for all the calls that met it, and a second is final", async (t) => {
    let good = "2";
    const tokens = await issuer(t);
    const server = await serve(t, ({ headers }, response) =>
      json(response, headers.authorization, headers.authorization.endsWith(good) ? 200 : 401),
    );
    const action = clientOf(t, { env })({ url: server.url, auth: tokens.auth });
    t.expect(await Promise.all([1, 2, 3].map(() => action.output()))).toEqual(Array(3).fill("Bearer [secret]"));
    t.expect([tokens.requests.length, server.requests.length]).toEqual([2, 6]);
    good = "none";
    t.expect(await action.failure()).toMatchObject({
      code: "HTTP_401",
      passing: false,
      details: { body: "Bearer [secret]" },
    });
    t.expect([tokens.requests.length, server.requests.length]).toEqual([3, 8]);
  });

  test.for([
    [400, false],
    [503, true],
    [200, false],
  ])("no request is sent when the token's URL answers %i with no token", async ([status, passing], t) => {
    const server = await serve(t, ({ body }, response) => json(response, { echo: body }, status));
    const auth = { type: "oauth2", tokenUrl: "/token", clientId: "id", clientAuth: "body", secret: "KEY" };
    const failure = await clientOf(t, { env })({ url: `${server.url}/a`, auth }).failure();
    t.expect(failure).toMatchObject({ code: "AUTH_FAILED", outcome: "unsent", passing });
    t.expect(server.requests).toMatchObject([{ url: "/token", body: t.expect.stringContaining("planted") }]);
    t.expect(inspect(failure)).not.toContain("planted");
  });

  test("canceling the call that began a token's fetch leaves the others theirs", async (t) => {
    let answer: () => void;
    const server = await serve(t, ({ url }, response) => {
      if (url === "/token") answer = () => json(response, { access_token: "planted" });
      else response.end();
    });
    const action = clientOf(t, { env })({
      url: server.url,
      auth: { type: "oauth2", tokenUrl: "/token", secret: "PAIR" },
    });
    const first = new AbortController();
    const [canceled, other] = [action.failure({}, { signal: first.signal }), action.send()];
    await until(() => answer);
    first.abort("canceled");
    t.expect(await canceled).toBe("canceled");
    answer();
    t.expect((await other).status).toBe(200);
  });

  const spellings = {
    plain: (text) => text,
    percent: encodeURIComponent,
    form: (text) => `${new URLSearchParams({ a: text })}`,
    everyByte: (text) => Buffer.from(text).toString("hex").replace(/../g, "%$&"),
    json: (text) => JSON.stringify(text).replaceAll("/", "\\/"),
    unicode: (text) => text.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
    html: (text) => text.replace(/[&"<]/g, (mark) => ({ "&": "&amp;", '"': "&#x22;", "<": "&#60;" })[mark]),
  };
  const encodings = {
    none: (text) => text,
    ...Object.fromEntries(
      ["base64", "base64url", "hex"].map((name) => [name, (text) => Buffer.from(text).toString(name)]),
    ),
  };
  test("a secret is found within any text, encoded and then escaped twice", (t) => {
    const half = fc.string({ unit: fc.constantFrom(...'ab1 /+=&"<é😀%'), minLength: 4, maxLength: 12 });
    const spelling = fc.constantFrom(...Object.keys(spellings));
    const cases = [
      half,
      half,
      fc.constantFrom("", "x", "xy"),
      fc.constantFrom(...Object.keys(encodings)),
      spelling,
      spelling,
    ];
    const isFound = (start, end, before, encoding, inner, outer) => {
      const key = `${start}-planted-${end}`;
      const echo = spellings[outer](spellings[inner](encodings[encoding](`${before}${key}z`)));
      const clean = new Scrubber([key]).text(`%41\\n(${echo})&amp;`);
      t.expect(clean).toMatch(/^%41\\n\(.*\[secret\].*\)&amp;$/);
      t.expect(clean).not.toContain("planted");
    };
    fc.assert(fc.property(...cases, isFound), { seed: 1, numRuns: 500 });
  });

  test("JSON stays JSON, with its digits, wherever the secret was in it", (t) => {
    const scrubbed = new Scrubber(["12345678"]).json('{"12345678":[12345678,"a12345678",18446744073709551617]}');
    t.expect(scrubbed).toBe('{"[secret]":["[secret]","a[secret]",18446744073709551617]}');
  });

  test("an echo shows in no reply, progress or error, though it comes a byte at a time", async (t) => {
    const echo = JSON.stringify({ plain: secret, url: encodeURIComponent(secret), base64: base64(`Bearer ${secret}`) });
    const server = await serve(t, async ({ body }, response) => {
      const { status, type } = JSON.parse(body);
      response.writeHead(status, {
        "content-type": type,
        "x-echo": secret,
        "set-cookie": "planted",
        ...(status === 302 && { location: `/?key=${encodeURIComponent(secret)}` }),
      });
      for (const byte of type === "text/event-stream" ? `data: ${echo}\n\n` : echo) await turn(response.write(byte));
      response.end();
    });
    const action = clientOf(t, { env })({ url: server.url, auth: bearer });
    const types = ["application/json", "text/html", "image/png", "text/event-stream", "application/x-ndjson"];
    for (const input of [
      ...types.map((type) => ({ status: 200, type })),
      ...[302, 400, 500].map((status) => ({ status, type: types[0] })),
    ]) {
      const progress = [];
      const result = await action.send(input, { progress: (event) => progress.push(event) }).catch((error) => error);
      const shown = inspect([result, progress, await result.body?.attachments[0]?.value.text()], { depth: 9 });
      t.expect(shown).toContain("[secret]");
      t.expect(shown).not.toMatch(new RegExp(`planted|${base64(`Bearer ${secret}`).slice(16, 28)}`));
    }
  });

  test("the cut of a long error leaves no half of a secret", async (t) => {
    const server = await serve(t, ({ body }, response) =>
      response.writeHead(400).end("x".repeat(Number(body)) + secret.repeat(9000)),
    );
    const action = clientOf(t, { env })({ url: server.url, auth: bearer, body: $("input") });
    for (const before of [0, 190, 1190]) t.expect(inspect(await action.failure(before))).not.toContain("sk/9");
  });

  test("events that spell a secret out piece by piece do not add up to it", (t) => {
    for (const size of [1, 3, 10, secret.length - 1]) {
      const scrubbed = new Scrubber([secret]).series();
      const pieces = ["key: ", ...secret.match(new RegExp(`.{1,${size}}`, "g")), ", and so on"];
      const text = pieces.map((delta) => JSON.parse(scrubbed(JSON.stringify({ delta }))).delta).join("");
      t.expect(text).toMatch(/^key: .{0,7}(\[secret\])+, and so on$/);
    }
  });
}
