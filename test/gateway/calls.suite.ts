import { once } from "node:events";
import { request } from "node:http";
import { PermanentError } from "agent-reach";
import { test } from "vitest";
import { connectVerbatim } from "../../packages/sdk/src/verbatim.ts";
import { heldHandler, jsonOf, post, rawRequest, refusalOf } from "./client.ts";
import type { Scene } from "./scene.ts";

const limit = 2 * 1024 * 1024;

export function testCalls(scene: Scene) {
  async function served(t, capabilities) {
    const space = await scene.namespace(t);
    await space.admin.serve({ name: "worker", capabilities });
    return space;
  }
  const echo = (input) => input;

  test("JSON passes byte for byte, inline and by reference, up to the limit", async (t) => {
    const { name, fetch } = await scene.namespace(t);
    const agent = await connectVerbatim({ url: scene.mesh.urls[0], token: scene.adminToken, namespace: name });
    t.onTestFinished(() => agent.close());
    await agent.serve({ name: "worker", capabilities: { echo } });
    const odd = '{ "id": 18446744073709551617,\r\n "one": 1.0, "é": "\\u00e9", "id": -0 }\n';
    const ofSize = (bytes) => `[9007199254740993,"${"x".repeat(bytes - 21)}"]`;

    for (const body of [odd, ofSize(limit)]) {
      const response = await fetch(
        "/v1/call/echo",
        post(body, { "content-type": "application/x-www-form-urlencoded" }),
      );
      t.expect([response.status, response.headers.get("content-type")]).toEqual([200, "application/json"]);
      t.expect((await response.text()) === body).toBe(true);
      const task = await fetch(`/v1/tasks/${response.headers.get("reach-task-id")}`);
      t.expect((await task.text()).includes(`"input":${body},"output":${body}`)).toBe(true);
    }
    t.expect(await (await fetch("/v1/call/echo", post())).text()).toBe("null");
    t.expect(await (await fetch("/v1/call/echo", post("\ufeff1.0"))).text()).toBe("1.0");

    t.expect(await refusalOf(fetch("/v1/call/echo", post(ofSize(limit + 1))))).toBe("413 TOO_LARGE");
    const undeclared = { ...post(), body: new Blob([ofSize(limit + 1)]).stream(), duplex: "half" };
    t.expect(await refusalOf(fetch("/v1/call/echo", undeclared))).toBe("413 TOO_LARGE");
    t.expect(await refusalOf(fetch("/v1/call/echo", post("[".repeat(200) + "]".repeat(200))))).toBe("413 TOO_LARGE");
    for (const body of ["{'a':1}", "a=1", Buffer.from('"é"', "latin1")]) {
      t.expect(await refusalOf(fetch("/v1/call/echo", post(body)))).toBe("400 INVALID_ARGUMENT");
    }
  });

  test("large bodies that are still arriving are bounded together, and small ones pass them", async (t) => {
    const { fetch, headers } = await served(t, { echo });
    const { url } = await scene.replica(t, { limits: { maxInlinePayloadBytes: 1_000, maxPayloadBytes: 10_000 } });
    const unfinished = Array.from({ length: 5 }, () => request(`${url}/v1/call/echo`, { method: "POST", headers }));
    for (const one of unfinished) one.on("error", () => {}).write(" ".repeat(10_000));
    const [refused] = await Promise.race(unfinished.map((one) => once(one, "response")));
    t.expect([refused.statusCode, refused.headers["retry-after"]]).toEqual([429, "1"]);
    t.expect(await jsonOf(fetch(`${url}/v1/call/echo`, post(1)))).toBe(1);

    for (const one of unfinished) one.destroy();
    await t.expect
      .poll(async () => (await fetch(`${url}/v1/call/echo`, post(`1${" ".repeat(9_999)}`))).status)
      .toBe(200);
  });

  test("a capability's name may be of any script, and hold what a URL gives a meaning to", async (t) => {
    const names = ["翻译.中文", "a/b", "a//b/", "50% off?#&+", "%2F", "line\u2028end", "back\\slash", "{id}", "😀"];
    const { fetch } = await served(t, Object.fromEntries(names.map((name) => [name, () => name])));
    for (const name of names) t.expect(await jsonOf(fetch(`/v1/call/${encodeURIComponent(name)}`, post()))).toBe(name);
    t.expect(await jsonOf(fetch("/v1/call/a/b", post()))).toBe("a/b");
    t.expect(await refusalOf(fetch("/v1/call/%E7%BF", post()))).toBe("400 INVALID_ARGUMENT");
    t.expect(await refusalOf(fetch("/v1/call/a%0Ab", post()))).toBe("400 INVALID_ARGUMENT");
  });

  test("Reach-Options survives as UTF-8, with escapes and percent-encoded, and a slip in it is named", async (t) => {
    const { fetch } = await served(t, { echo });
    const submit = (options, more = {}) => fetch("/v1/submit/echo", post(1, { "reach-options": options, ...more }));
    const options = { priority: "high", labels: { 订单: "café, 100%" } };
    const json = JSON.stringify(options);
    const escaped = '{"priority":"high","labels":{"\\u8ba2\\u5355":"caf\\u00e9, 100%"}}';
    for (const form of [Buffer.from(json).toString("latin1"), escaped, encodeURIComponent(json)]) {
      t.expect(await jsonOf(submit(form))).toMatchObject(options);
    }

    const slips = {
      '{"project":"café"}': "not UTF-8",
      "{priority:high}": "not JSON",
      "[]": "give an object",
      '{"timeout":5}': 'no option "timeout"',
      '{"onStored":null}': 'no option "onStored"',
      '{"__proto__":{}}': 'no option "__proto__"',
      '{"priority":"urgent"}': "one of high, normal, low",
    };
    for (const [given, words] of Object.entries(slips)) {
      t.expect(await jsonOf(submit(given))).toMatchObject({ status: 400, detail: t.expect.stringContaining(words) });
    }
    t.expect(await refusalOf(submit('{"idempotencyKey":"a"}', { "idempotency-key": "b" }))).toBe(
      "400 INVALID_ARGUMENT",
    );
  });

  test("a failure has a fitting status, the handler's code, and no stack", async (t) => {
    const { admin, fetch } = await served(t, {
      strict: { input: { type: "integer" }, output: { type: "string" }, handler: echo },
      throws: () => Promise.reject(new Error("broken")),
      refuses: () => Promise.reject(new PermanentError("sold out", { code: "SOLD_OUT", details: { left: 0 } })),
      passesOn: (_, task) => task.call("refuses"),
      hangs: (_, task) => once(task.signal, "abort"),
      overflows: () => "x".repeat(limit),
    });
    const call = (name, input?, options = {}) =>
      fetch(`/v1/call/${name}`, post(input, { "reach-options": JSON.stringify({ maxAttempts: 1, ...options }) }));

    const refused = await call("refuses");
    const taskId = refused.headers.get("reach-task-id");
    t.expect(await refused.json()).toEqual({
      title: "Unprocessable Entity",
      status: 422,
      detail: "sold out",
      reason: "HANDLER_FAILED",
      retryable: false,
      code: "SOLD_OUT",
      details: { left: 0 },
      taskId,
    });
    t.expect((await (await call("strict", 1.5)).json()).detail).toContain('"reach capabilities strict" shows');
    const calls = {
      "404 UNKNOWN_CAPABILITY": call("strikt"),
      "422 INVALID_INPUT": call("strict", 1.5),
      "502 INVALID_OUTPUT": call("strict", 1),
      "502 HANDLER_FAILED": call("throws"),
      "502 TOO_LARGE": call("overflows"),
      "503 NO_AGENT": call("throws", null, { agent: "nobody" }),
      "504 TIMED_OUT": call("hangs", null, { timeoutMs: 20 }),
      "424 DEPENDENCY_FAILED": call("throws", null, { dependsOn: [taskId] }),
      "422 HANDLER_FAILED": fetch(`/v1/tasks/${taskId}/result`),
      "405 INVALID_ARGUMENT": fetch("/v1/call/strict"),
      "404 NOT_FOUND": fetch("/v1/nothing"),
    };
    t.expect(await Promise.all(Object.values(calls).map(refusalOf))).toEqual(Object.keys(calls));
    t.expect(await jsonOf(call("passesOn"))).toMatchObject({ status: 502, cause: { code: "SOLD_OUT" } });

    const thrown = await jsonOf(call("throws"));
    t.expect((await admin.task(thrown.taskId).get()).error.handlerStack).toContain("calls.suite");
    t.expect(JSON.stringify([thrown, await jsonOf(fetch(`/v1/tasks/${thrown.taskId}`))])).not.toContain("calls.suite");
  });

  test("a request has its token's rights and namespace, and none of the gateway's", async (t) => {
    const { name, as } = await served(t, { who: (_, task) => task.caller, secret: echo });
    const [shop, other] = await Promise.all([as("shop", { call: ["who"] }), as("other", { call: ["who"] })]);
    const called = await shop.fetch("/v1/call/who", post(null, { "reach-identity": "admin" }));
    t.expect(await called.json()).toBe("shop");
    t.expect(await jsonOf(shop.fetch("/v1/whoami"))).toMatchObject({ namespace: name, rights: { call: ["who"] } });
    for (const refused of [
      shop.fetch("/v1/call/secret", post()),
      shop.fetch("/v1/call/who?namespace=elsewhere", post()),
      other.fetch(`/v1/tasks/${called.headers.get("reach-task-id")}`),
    ]) {
      t.expect(await refusalOf(refused)).toBe("403 PERMISSION_DENIED");
    }
    for (const headers of [{}, { authorization: "Bearer wrong" }, { authorization: "Bearer two words" }]) {
      const response = await fetch(`${scene.url}/v1/call/who`, post(null, headers));
      t.expect([await refusalOf(response), response.headers.get("www-authenticate")]).toEqual([
        "401 UNAUTHENTICATED",
        "Bearer",
      ]);
    }
    const told = async (path, headers = {}) => (await (await fetch(scene.url + path, { headers })).json()).detail;
    t.expect(await told("/v1/whoami")).toMatch(/^this mesh needs a token; send the header/);
    t.expect(await told("/v1/whoami", { authorization: shop.issued.token })).toMatch(/put "Bearer " before/);
    t.expect(await told("/.well-known/agent-card.json")).toMatch(/each capability has its own card/);
  });

  test("a request that never reaches a route is told why all the same", async (t) => {
    const refusal = (options) => refusalOf(rawRequest(scene.url, options));
    t.expect(await refusal({ path: "/v1/call/%2e%2e" })).toBe("400 INVALID_ARGUMENT");
    t.expect(await refusal({ method: "CALL" })).toBe("400 INVALID_ARGUMENT");
    t.expect(await refusal({ headers: { "reach-options": "x".repeat(64 * 1024) } })).toBe("431 TOO_LARGE");
  });

  test("an Idempotency-Key, in quotes or not, gives the earlier task, and other input is a conflict", async (t) => {
    let runs = 0;
    const { fetch } = await served(t, { count: () => ++runs });
    const send = (verb, key, input = 1) => fetch(`/v1/${verb}/count`, post(input, { "idempotency-key": key }));
    const first = await send("call", "order-1");
    const again = await send("call", '"order-1"');
    const marks = ({ headers }) => [headers.get("reach-task-id"), headers.get("reach-duplicate")];
    const [id] = marks(first);
    t.expect([await first.json(), await again.json(), marks(first), marks(again)]).toEqual([
      1,
      1,
      [id, null],
      [id, "true"],
    ]);
    t.expect(await jsonOf(send("submit", "order-1"))).toMatchObject({ id, duplicate: true, state: "succeeded" });
    t.expect(await refusalOf(send("call", "order-1", 2))).toBe("409 IDEMPOTENCY_CONFLICT");
    t.expect(await refusalOf(send("call", ""))).toBe("400 INVALID_ARGUMENT");
  });

  test("Prefer: wait answers 202, and the task then goes on as one that was submitted", async (t) => {
    const held = heldHandler();
    const { admin, fetch } = await served(t, { held: held.handler, echo });
    t.expect(await jsonOf(fetch("/v1/call/echo", post(7, { prefer: "return=minimal, wait=600" })))).toBe(7);
    t.expect(await refusalOf(fetch("/v1/call/echo", post(7, { prefer: "wait=5s" })))).toBe("400 INVALID_ARGUMENT");

    const response = await fetch("/v1/call/held", post(null, { prefer: "wait=0.05" }));
    const { id, eventsUrl } = await response.json();
    t.expect([response.status, response.headers.get("preference-applied")]).toEqual([202, "wait=0.05"]);
    t.expect(eventsUrl).toContain(`${scene.url}/v1/tasks/${id}/events?`);
    t.expect(await jsonOf(fetch(response.headers.get("location")))).toMatchObject({ id, capability: "held" });
    t.expect((await fetch(`/v1/tasks/${id}/result`, { headers: { prefer: "respond-async" } })).status).toBe(202);
    held.release();
    t.expect(await jsonOf(fetch(`/v1/tasks/${id}/result`))).toBe("done");
    t.expect(await jsonOf(fetch(`/v1/tasks/${id}/result`, { headers: { prefer: "wait=0" } }))).toBe("done");

    const forLater = { "reach-options": '{"agent":"later"}' };
    const unserved = await jsonOf(fetch("/v1/call/echo", post(8, { ...forLater, prefer: "wait=0" })));
    t.expect(await refusalOf(fetch("/v1/call/echo", post(9, forLater)))).toBe("503 NO_AGENT");
    await admin.serve({ name: "later", capabilities: { echo } });
    t.expect(await admin.task(unserved.id).result()).toBe(8);
  });

  test("a client that leaves cancels its call, unless it gave a key to come back with", async (t) => {
    const [plain, keyed] = [heldHandler(), heldHandler()];
    const { admin, fetch } = await served(t, { plain: plain.handler, keyed: keyed.handler });
    const key = { "idempotency-key": "k" };
    async function abandon(name, held, headers) {
      const client = new AbortController();
      const response = fetch(`/v1/call/${name}`, post(null, headers, client.signal)).catch(() => {});
      const id = await held.started;
      client.abort();
      await response;
      return admin.task(id);
    }
    await abandon("keyed", keyed, key);
    await t.expect((await abandon("plain", plain, {})).result()).rejects.toMatchObject({ reason: "CANCELED" });
    keyed.release();
    t.expect([await jsonOf(fetch("/v1/call/keyed", post(null, key))), keyed.runs]).toEqual(["done", 1]);
  });

  test("files in an output are written in their places, and one by itself can be had as bytes", async (t) => {
    const page = new File(["<b>é</b>"], '报告 "1".html', { type: "text/html" });
    const { fetch } = await served(t, {
      many: () => ({ none: null, files: [page, Buffer.from([0, 255])] }),
      one: () => page,
    });
    const written = {
      name: page.name,
      mediaType: "text/html",
      size: 9,
      base64: Buffer.from("<b>é</b>").toString("base64"),
    };
    const asBytes = { accept: "application/octet-stream" };
    t.expect(await jsonOf(fetch("/v1/call/many", post(null, asBytes)))).toEqual({
      none: null,
      files: [written, { size: 2, base64: "AP8=" }],
    });
    t.expect(await jsonOf(fetch("/v1/call/one", post()))).toEqual(written);

    const file = await fetch("/v1/call/one", post(null, asBytes));
    t.expect([await file.text(), file.headers.get("content-type"), file.headers.get("content-disposition")]).toEqual([
      "<b>é</b>",
      "application/octet-stream",
      "attachment; filename*=UTF-8''%E6%8A%A5%E5%91%8A%20%221%22.html",
    ]);
  });
}
