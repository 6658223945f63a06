// What only a mesh shows of an action's requests. The rest is tested beside the bridge's HTTP client.
import type { ServerResponse } from "node:http";
import { inspect } from "node:util";
import { test } from "vitest";
import { makeAuthority, type Scene, startTarget, until } from "./scene.ts";

export function testRequests(scene: Scene) {
  test("an idempotent request is sent again after a 500, a 429 and a lost reply, with one key, number and trace", async (t) => {
    const faults = [
      (response) => response.writeHead(500).end(),
      (response) => response.writeHead(429, { "retry-after": "0" }).end(),
      (response) => response.destroy(),
    ];
    const target = await startTarget(t, (_request, response) => faults.shift()?.(response) ?? "done");
    const { caller } = await scene.namespace(t, { name: "put", idempotent: true, http: { url: target.url } });
    const handle = await caller.submit("put", {}, { orderingKey: "order-1" });
    t.expect(await handle.result()).toBe("done");
    const { attempts, traceId } = await handle.get();
    t.expect(attempts.map(({ outcome }) => outcome)).toEqual(["failed", "deferred", "failed", "succeeded"]);
    const headers = {
      "x-request-id": handle.id,
      "idempotency-key": handle.id,
      "x-ordering-key": "order-1",
      "x-sequence-number": target.requests[0].headers["x-sequence-number"].match(/^\d+$/)[0],
      traceparent: t.expect.stringContaining(traceId),
    };
    t.expect(target.requests).toMatchObject(Array(4).fill({ headers }));
  });

  test("a failed request has a code and details, retried or not, and a lost reply is an unknown outcome", async (t) => {
    const target = await startTarget(t, ({ url }, response) => {
      if (url === "/lost") return response.destroy();
      response.statusCode = Number(url.slice(1));
      return { why: "no" };
    });
    const http = { url: `${target.url}/{path}` };
    const { caller } = await scene.namespace(t, { name: "safe", idempotent: true, http }, { name: "once", http });
    const failed = (status, retryable) => ({
      reason: "HANDLER_FAILED",
      code: `HTTP_${status}`,
      retryable,
      details: { status, body: { why: "no" } },
    });
    for (const [name, path, requests, error] of [
      ["safe", 404, 1, failed(404, false)],
      ["safe", 502, 2, failed(502, true)],
      ["once", 500, 1, failed(500, false)],
      ["once", "lost", 1, { reason: "OUTCOME_UNKNOWN", details: { fault: "CONNECTION_LOST" } }],
      ["safe", "..", 0, { reason: "INVALID_INPUT" }],
    ]) {
      await t.expect(caller.call(name, { path }, { maxAttempts: 2 })).rejects.toMatchObject(error);
      t.expect(target.requests.splice(0)).toHaveLength(requests);
    }
  });

  test("a target whose certificate is not trusted is sent nothing, and the error says what to set", async (t) => {
    const target = await startTarget(t, () => "reached", await (await makeAuthority(t)).certify("a", "IP:127.0.0.1"));
    const { caller } = await scene.namespace(t, { name: "pay", http: { url: target.url } });
    await t.expect(caller.call("pay", null, { maxAttempts: 1 })).rejects.toMatchObject({
      code: "UNREACHABLE",
      message: t.expect.stringContaining("NODE_EXTRA_CA_CERTS"),
      details: { outcome: "unsent" },
    });
    t.expect(target.requests).toEqual([]);
  });

  test("https at a port with no TLS says to use http", async (t) => {
    const target = await startTarget(t, () => "reached");
    const { caller } = await scene.namespace(t, { name: "pay", http: { url: target.url.replace("http", "https") } });
    await t.expect(caller.call("pay", null, { maxAttempts: 1 })).rejects.toThrow('begin the URL with "http://"');
  });

  test("redact covers the details of a failure that was retried", async (t) => {
    const target = await startTarget(t, (_request, response) => {
      response.statusCode = 500;
      return { name: "planted", more: "word ".repeat(1000) };
    });
    const middleware = [{ redact: { fields: ["name"] } }];
    const { caller } = await scene.namespace(t, {
      name: "get",
      idempotent: true,
      http: { url: target.url },
      middleware,
    });
    const error = await caller.call("get", {}, { maxAttempts: 1 }).catch((thrown) => thrown);
    t.expect(error.details.body.name).toBe("[redacted]");
    t.expect(inspect(error, { depth: 9 })).not.toContain("planted");
  });

  test("calls to an endpoint that is out fail at their first attempt, until it is back", async (t) => {
    let status = 503;
    const target = await startTarget(t, ({ url }, response) =>
      url === "/healthz" ? response.writeHead(status).end() : "done",
    );
    const http = { url: target.url, health: { path: "/healthz", interval: "50ms" } };
    const { caller } = await scene.namespace(t, { name: "get", idempotent: true, http });
    const error = await until(() =>
      caller.call("get").then(
        () => undefined,
        (thrown) => thrown,
      ),
    );
    t.expect(error).toMatchObject({ reason: "UNAVAILABLE", code: "ENDPOINT_DOWN", retryable: true });
    t.expect((await caller.task(error.taskId).get()).attempts).toHaveLength(1);
    status = 200;
    await until(() => caller.call("get").catch(() => undefined));
  });

  test("a stream is progress while it lasts, and canceling its task closes the connection", async (t) => {
    let open: ServerResponse;
    const target = await startTarget(t, (_request, response) => {
      open = response.writeHead(200, { "content-type": "text/event-stream" });
      open.write('data: {"done":1}\n\n');
    });
    const { caller } = await scene.namespace(t, { name: "stream", http: { url: target.url } });
    const handle = await caller.submit("stream");
    const progress = [];
    for await (const { type, data } of handle.watch()) {
      if (type !== "progress") continue;
      progress.push(data);
      await handle.cancel();
    }
    t.expect(progress).toEqual([{ done: 1 }]);
    await until(() => open.destroyed);
  });

  test("a file goes out as the body, and comes back as the output", async (t) => {
    const target = await startTarget(t, ({ headers, body }, response) =>
      response.setHeader("content-type", headers["content-type"]).end(body),
    );
    const { caller } = await scene.namespace(t, { name: "echo", http: { url: target.url } });
    const output = await caller.call("echo", new Blob(["picture"], { type: "image/png" }));
    t.expect([output.type, await output.text()]).toEqual(["image/png", "picture"]);
  });
}
