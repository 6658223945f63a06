import { test } from "vitest";
import { jsonOf, post, rawRequest, refusalOf } from "./client.ts";
import type { Scene } from "./scene.ts";

export function testBrowsers(scene: Scene) {
  test("neither another origin nor a rebound name gets in, but for callbacks and health", async (t) => {
    const { admin, headers } = await scene.namespace(t);
    await admin.serve({ name: "worker", capabilities: { echo: (input) => input } });
    const { host, port } = new URL(scene.url);
    const send = (own, path = "/v1/call/echo", method = "POST") =>
      rawRequest(scene.url, { path, method, headers: { ...headers, ...own } });
    const rebound = { host: `rebound.example:${port}`, origin: `http://rebound.example:${port}` };
    const strangers = [
      rebound,
      { host: rebound.host },
      { host: "localhost.rebound.example" },
      { origin: "https://elsewhere.example" },
      { origin: "http://127.0.0.1:1" },
      { origin: "null" },
    ];
    for (const stranger of strangers) {
      for (const path of ["/v1/call/echo", "/mcp", "/a2a/echo", "/openapi.json"]) {
        const response = await send(stranger, path);
        t.expect([await refusalOf(response), response.headers.get("access-control-allow-origin")]).toEqual([
          "403 PERMISSION_DENIED",
          null,
        ]);
      }
    }
    t.expect((await admin.tasks()).tasks).toEqual([]);

    for (const own of [
      { origin: `http://${host}` },
      { host: `localhost:${port}` },
      { host: "[::1]" },
      { host: "app.localhost" },
    ]) {
      t.expect((await send(own)).status).toBe(200);
    }
    t.expect((await send(rebound, "/healthz", "GET")).status).toBe(200);
    t.expect(await jsonOf(send(rebound, "/v1/callbacks/unknown"))).toMatchObject({
      detail: t.expect.stringContaining("no such callback"),
    });
  });

  test("REACH_ALLOWED_ORIGINS turns CORS on, for those origins, on failures too", async (t) => {
    const { fetch } = await scene.namespace(t);
    const { url } = await scene.replica(t, {
      env: { REACH_ALLOWED_ORIGINS: "https://App.example:443/, http://localhost:5173" },
    });
    const asks = {
      "access-control-request-method": "POST",
      "access-control-request-headers": "authorization,reach-options",
    };
    const preflight = (origin) =>
      globalThis.fetch(`${url}/v1/call/echo`, { method: "OPTIONS", headers: { origin, ...asks } });

    const allowed = await preflight("https://app.example");
    t.expect([allowed.status, Object.fromEntries(allowed.headers)]).toMatchObject([
      204,
      {
        "access-control-allow-origin": "https://app.example",
        "access-control-allow-headers": "authorization,reach-options",
        vary: "Origin",
      },
    ]);
    t.expect((await preflight("http://app.example")).status).toBe(403);
    const failed = await fetch(`${url}/v1/call/unknown`, post(null, { origin: "http://localhost:5173" }));
    t.expect([failed.status, Object.fromEntries(failed.headers)]).toMatchObject([
      404,
      {
        "access-control-allow-origin": "http://localhost:5173",
        "access-control-expose-headers": t.expect.stringContaining("Reach-Task-Id"),
      },
    ]);
  });

  test("behind a proxy it answers to its public name, and gives URLs under it", async (t) => {
    const { admin, headers } = await scene.namespace(t);
    await admin.serve({ name: "worker", capabilities: { echo: (input) => input } });
    const base = "https://reach.example/mesh";
    const { url } = await scene.replica(t, { env: { REACH_GATEWAY_URL: base, REACH_ALLOWED_HOSTS: "Gateway:8479" } });
    // A proxy passes on its client's Host, or puts its own.
    for (const host of ["reach.example", "gateway", new URL(url).host]) {
      const options = {
        path: "/v1/submit/echo",
        method: "POST",
        headers: { ...headers, host, origin: "https://reach.example" },
      };
      const { id, eventsUrl } = await jsonOf(rawRequest(url, options));
      t.expect(eventsUrl).toContain(`${base}/v1/tasks/${id}/events?ticket=`);
    }
  });
}
