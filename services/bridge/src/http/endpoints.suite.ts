import { test } from "vitest";
import { taskErrorOf } from "./index.ts";
import { $, actionOf, clientOf, json, refusingUrl, serve, until } from "./rig.suite.ts";

/** Each check waits until the test answers it, so the test knows how many have ended. */
async function checked(t) {
  const waiting = [];
  const server = await serve(t, ({ url }, response) => (url === "/healthz" ? waiting.push(response) : response.end()));
  async function answer(...statuses) {
    for (const status of statuses) {
      (await until(() => waiting.shift())).writeHead(status).end();
      await until(() => waiting.length > 0);
    }
  }
  return Object.assign(server, {
    waiting,
    answer,
    calls: () => server.requests.filter(({ url }) => url !== "/healthz"),
  });
}

const health = { path: "/healthz", interval: "10ms", timeout: "2m" };

export function testEndpoints() {
  test("three failed checks in a row take an endpoint out, calls then fail unsent, and one that passes brings it back", async (t) => {
    const [server, lines] = [await checked(t), []];
    const note = (_fields, line) => lines.push(line);
    const action = clientOf(t, { log: { warn: note, info: note } })({ url: `${server.url}/v1/orders`, health });
    await server.answer(500, 500, 401, 500, 404);
    await action.send();
    await server.answer(503);
    t.expect(taskErrorOf(await action.failure(), true)).toMatchObject({
      retryable: true,
      code: "ENDPOINT_DOWN",
      message: t.expect.stringContaining("/healthz answered 503"),
    });
    await server.answer(500, 200);
    await action.send();
    t.expect([server.calls().length, lines]).toEqual([2, ["an endpoint is taken out", "an endpoint is back"]]);
  });

  test("with no path, a check is a connection and no request", async (t) => {
    const server = await serve(t);
    actionOf(t, { url: server.url, health: { interval: "10ms" } });
    const down = actionOf(t, { url: await refusingUrl(t), health: { interval: "10ms" } });
    await until(async () => (await down.failure()).code === "ENDPOINT_DOWN" && server.connections >= 3);
    t.expect(server.requests).toEqual([]);
  });

  test("actions share an endpoint's checks, which end with the last of them", async (t) => {
    const [server, make] = [await checked(t), clientOf(t)];
    const [first, second] = ["/a", "/b"].map((path) => make({ url: server.url + path, health }));
    await server.answer(500, 500, 500);
    for (const action of [first, second]) t.expect((await action.failure()).code).toBe("ENDPOINT_DOWN");
    first.close();
    await server.answer(200);
    await second.send();
    t.expect(server.waiting).toHaveLength(1);
    second.close();
    await until(() => server.waiting[0].destroyed);
  });

  test("actions share connections", async (t) => {
    const [server, make] = [await serve(t), clientOf(t)];
    for (let count = 0; count < 12; count++) await make({ url: `${server.url}/${count}` }).send();
    t.expect(server.connections).toBeLessThan(6);
  });

  test("a request that cannot be sent goes to the next endpoint at once", async (t) => {
    const server = await serve(t);
    await actionOf(t, { endpoints: [await refusingUrl(t), `${server.url}/v1/`], path: "orders" }).send();
    t.expect(server.requests).toMatchObject([{ url: "/v1/orders" }]);
  });

  test("a request that was sent goes nowhere else, and its retry avoids that endpoint", async (t) => {
    const server = await serve(t, (_request, response) =>
      response.writeHead(server.requests.length === 1 ? 500 : 200).end(),
    );
    const action = actionOf(t, { endpoints: [`${server.url}/a`, `${server.url}/b`] });
    await until(() => server.connections > 0);
    t.expect((await action.failure()).code).toBe("HTTP_500");
    await action.send();
    t.expect(server.requests.map(({ url }) => url)).toEqual(["/a", "/b"]);
  });

  test("the environment chooses the endpoints", async (t) => {
    const { url, requests } = await serve(t);
    const http = { environments: { test: `${url}/mock`, production: [`${url}/real`] } };
    for (const environment of ["test", "production"]) await clientOf(t, { environment })(http).send();
    t.expect(requests).toMatchObject([{ url: "/mock" }, { url: "/real" }]);
    for (const environment of [undefined, "constructor"]) {
      t.expect((await clientOf(t, { environment })(http).failure()).message).toContain(
        '"production", "test", and REACH_ENVIRONMENT is',
      );
    }
  });
}

export function testOrigins() {
  const env = { REACH_SECRET_KEY: "planted:planted" };
  const auth = { type: "apiKey", query: "key", secret: "KEY" };
  const redirecting = (t) =>
    serve(t, ({ url }, response) => {
      const query = new URLSearchParams(url.split("?")[1]);
      if (query.has("status")) response.writeHead(Number(query.get("status")), { location: query.get("to") }).end();
      else json(response, "arrived", url.startsWith("/gone") ? 404 : 200);
    });

  test("no redirect, and no URL to follow up at, leads to another origin", async (t) => {
    const [server, other] = [await redirecting(t), await serve(t)];
    const action = clientOf(t, { env })({ url: server.url, method: "GET", query: ["status", "to"], auth });
    const there = `127.0.0.1:${other.port}`;
    for (const to of [
      other.url,
      `//${there}`,
      `/\\${there}`,
      `${server.url}@${there}`,
      `https://127.0.0.1:${server.port}`,
      `blob:${server.url}/a`,
    ]) {
      for (const status of [302, 303, 307])
        t.expect(await action.failure({ status, to })).toMatchObject({ code: "HOST_NOT_ALLOWED", passing: false });
      await t
        .expect(action.follow({ after: server.url, location: to }))
        .rejects.toMatchObject({ code: "HOST_NOT_ALLOWED" });
    }
    await t.expect(action.follow({ after: other.url })).rejects.toThrow("no longer an endpoint");
    t.expect(other.connections).toBe(0);
  });

  test("a redirect within the origin is followed, unless it would turn a write into a read unasked", async (t) => {
    const server = await redirecting(t);
    const action = clientOf(t, { env })({ url: server.url, query: ["status", "to"], body: [1], auth });
    const url = "/new?key=planted%3Aplanted";
    t.expect(await action.send({ status: 307, to: "new" })).toMatchObject({ url: `${server.url}/new` });
    t.expect(server.requests.at(-1)).toMatchObject({ method: "POST", url, body: "[1]" });
    await action.send({ status: 303, to: "/new?key=old" });
    t.expect(server.requests.at(-1)).toMatchObject({ method: "GET", url, body: "" });
    t.expect(await action.failure({ status: 303, to: "/gone" })).toMatchObject({ code: "HTTP_404", outcome: "done" });
    t.expect((await action.failure({ status: 301, to: "/new" })).message).toContain("301 Moved Permanently, to /new");
    t.expect((await action.failure({ status: 308, to: "" })).code).toBe("TOO_MANY_REDIRECTS");
  });

  test("a follow-up has the endpoint, credentials and headers of its action, and not its key", async (t) => {
    const server = await serve(t);
    const action = clientOf(t, { env })({
      endpoints: `${server.url}/v1`,
      path: "/orders/new",
      headers: { version: 2 },
      auth,
    });
    const { url: after } = await action.send();
    await action.follow({ after, location: "7?of={a}" });
    await action.follow({
      after,
      request: { path: "/jobs/{id}", params: { id: JSON.stringify($("job")) } },
      scope: { job: "a/b" },
    });
    const urls = ["/v1/orders/7?of=%7Ba%7D&key=planted%3Aplanted", "/v1/jobs/a%2Fb?key=planted%3Aplanted"];
    t.expect(server.requests.slice(1)).toMatchObject(
      urls.map((url) => ({ method: "GET", url, headers: { version: "2" } })),
    );
    t.expect(server.requests[1].headers).not.toHaveProperty("idempotency-key");
  });

  test("a host that the operator has not listed gets no request, check or token's request", async (t) => {
    const [server, other] = [await serve(t), await serve(t)];
    const make = clientOf(t, { env, allowedHosts: [`127.0.0.1:${server.port}`] });
    await make({ url: server.url }).send();
    for (const http of [
      { url: other.url },
      { url: server.url, auth: { type: "oauth2", tokenUrl: other.url, secret: "KEY" } },
    ]) {
      t.expect((await make(http).failure()).message).toContain(`${other.url} is not among the hosts`);
    }
    t.expect(other.connections).toBe(0);
  });
}
