import { test } from "vitest";
import { startReach } from "../support/processes.ts";
import { accept, post, states, untilWaiting } from "./confirm-scene.ts";
import { $, fileOf, type Scene, startTarget, until } from "./scene.ts";

const polling = { poll: { interval: "10ms" }, timeout: "100s", ...states };
const sentTo = ({ requests }) => requests.filter(({ method }) => method === "POST");

/** Accepts each request as a job, whose status is what `statusOf` gives for the job's number. */
async function startJobs(t, statusOf: (job: number, response) => unknown) {
  const target = await startTarget(t, ({ method, url }, response) => {
    if (method === "GET") return statusOf(Number(url.split("/").at(-1)), response);
    const job = sentTo(target).length;
    return accept(response, { job }, { location: `/jobs/${job}` });
  });
  return target;
}

export function testConfirmation(scene: Scene) {
  test("after a 202 the Location is polled, through faults, until it says done; a 200 needs no confirming", async (t) => {
    const script = [
      { state: "queued" },
      503,
      { state: "queued" },
      404,
      {},
      { state: "packing" },
      { state: "done", n: 1 },
    ];
    const target = await startJobs(t, (_, response) => {
      const next = script.shift();
      return typeof next === "number" ? response.writeHead(next).end() : next;
    });
    const direct = await startTarget(t, () => ({ n: 2 }));
    const shared = { confirm: polling, middleware: [{ normalize: $("output.n") }] };
    const { caller } = await scene.namespace(
      t,
      { name: "ship", http: { url: target.url, auth: { type: "bearer", secret: "ORDERS" } }, ...shared },
      { name: "direct", http: { url: direct.url }, ...shared },
    );
    const events = [];
    for await (const event of caller.stream("ship")) events.push(event);
    t.expect(events.at(-1).data).toMatchObject({ state: "succeeded", output: 1 });
    t.expect(events.flatMap(({ type, data }) => (type === "progress" ? data.state : []))).toEqual([
      "queued",
      "packing",
    ]);
    t.expect(target.requests.map(({ url }) => url)).toEqual(["/", ...Array(7).fill("/jobs/1")]);
    t.expect(target.requests[1].headers.authorization).toMatch(/^Bearer ./);
    t.expect(await caller.call("direct")).toBe(2);
  });

  test("a poll may go by a path or a URL from the 202's body, and never to another host", async (t) => {
    const other = await startTarget(t, () => ({ state: "done" }));
    const target = await startTarget(t, ({ method, url, body }, response) =>
      method === "GET" ? { state: "done", url } : accept(response, JSON.parse(body)),
    );
    const action = (name: string, poll: object) => ({
      name,
      http: { url: target.url },
      confirm: { ...polling, poll: { ...polling.poll, ...poll } },
    });
    const { caller } = await scene.namespace(
      t,
      action("path", { path: "/jobs/{id}", params: { id: $("accepted.body") } }),
      action("url", { url: $("accepted.body") }),
      action("location", {}),
    );
    t.expect(await caller.call("path", "a/b?c")).toMatchObject({ url: "/jobs/a%2Fb%3Fc" });
    t.expect(await caller.call("url", `${target.url}/s?id=1`)).toMatchObject({ url: "/s?id=1" });
    await t.expect(caller.call("url", other.url)).rejects.toThrow("another scheme, host or port");
    await t.expect(caller.call("location", 1)).rejects.toThrow("the 202 has no Location");
    t.expect(other.requests).toEqual([]);
  });

  test("the status of a token's URL is not taken for that of the work", async (t) => {
    const [tokens, polls] = [[200, 400, 200], [{ state: "done" }]];
    const target = await startTarget(t, ({ method, url }, response) => {
      if (url !== "/token") return method === "GET" ? polls.shift() : accept(response, {}, { location: "/job" });
      response.statusCode = tokens.shift();
      return { access_token: "token-for-tests", expires_in: 0 };
    });
    const { caller } = await scene.namespace(t, {
      name: "ship",
      http: { url: target.url, auth: { type: "oauth2", tokenUrl: "/token", clientId: "shop", secret: "ORDERS" } },
      confirm: { ...polling, failed: "status >= 400" },
    });
    t.expect(await caller.call("ship")).toEqual({ state: "done" });
    t.expect([tokens, polls]).toEqual([[], []]);
  });

  test("a refusal is retried under a new Idempotency-Key, and the last fails the task; reach retry asks anew", async (t) => {
    const target = await startJobs(t, (job, response) => {
      if (job === 1) return response.writeHead(410).end();
      return { state: job < 3 ? "failed" : "done", job };
    });
    const confirm = { ...polling, failed: `status == 410 || ${states.failed}`, retries: 1 };
    const { caller } = await scene.namespace(t, { name: "ship", http: { url: target.url }, confirm });
    const handle = await caller.submit("ship");
    await t.expect(handle.result()).rejects.toMatchObject({ code: "CONFIRM_REFUSED", details: { body: { job: 2 } } });
    t.expect(new Set(sentTo(target).map(({ headers }) => headers["idempotency-key"])).size).toBe(2);
    t.expect(await (await caller.retry(handle.id)).result()).toMatchObject({ job: 3 });
  });

  test.for([
    { idempotent: true, sent: 3, error: { code: "CONFIRM_TIMEOUT" } },
    { idempotent: false, sent: 1, error: { reason: "OUTCOME_UNKNOWN" } },
  ])("a timeout is retried, under the same key, only if that is safe: %j", async ({ idempotent, sent, error }, t) => {
    const target = await startJobs(t, () => ({ state: "queued" }));
    const confirm = { ...polling, timeout: "30ms", retries: 2 };
    const { caller } = await scene.namespace(t, { name: "ship", idempotent, http: { url: target.url }, confirm });
    const handle = await caller.submit("ship");
    await t.expect(handle.result()).rejects.toMatchObject(error);
    t.expect(sentTo(target).map(({ headers }) => headers["idempotency-key"])).toEqual(Array(sent).fill(handle.id));
  });

  test("with no retry left it compensates, and then falls back", async (t) => {
    const target = await startJobs(t, () => ({ state: "queued" }));
    const refusing = await startJobs(t, () => ({ state: "failed", why: "no stock" }));
    const compensate = { call: "undo", input: $("accepted.body"), if: "failure.reason == 'timeout'" };
    const fallback = { call: "by.hand", input: { sku: $("input.sku"), failure: $("failure") } };
    const action = (name: string, { url }, recourse: object) => ({
      name,
      http: { url },
      confirm: { ...polling, timeout: "30ms", ...recourse },
      middleware: [{ normalize: $("output.state") }],
    });
    const { caller, apply } = await scene.namespace(t);
    const undone = [];
    const capabilities = {
      undo: (input) => void undone.push(input),
      "by.hand": (input) => ({ ...input, undone: undone.length }),
      broken: () => Promise.reject(new Error("no way back")),
    };
    await caller.serve({ name: "clerk", capabilities, onError() {} });
    await apply(
      action("both", target, { compensate, fallback }),
      action("refused", refusing, { compensate, fallback }),
      action("undone", target, { compensate }),
      action("stuck", target, { compensate: { call: "broken" }, fallback }),
    );
    const input = { sku: "a" };
    t.expect(await caller.call("both", input)).toEqual({
      sku: "a",
      failure: { reason: "timeout", body: null },
      undone: 1,
    });
    t.expect(await caller.call("refused", input)).toMatchObject({ failure: { body: { why: "no stock" } }, undone: 1 });
    await t.expect(caller.call("undone")).rejects.toMatchObject({ reason: "HANDLER_FAILED", code: "CONFIRM_TIMEOUT" });
    t.expect(undone).toEqual([{ job: 1 }, { job: 2 }]);
    await t.expect(caller.call("stuck", input)).rejects.toMatchObject({
      code: "COMPENSATION_FAILED",
      message: t.expect.stringContaining("no way back"),
    });
  });

  test("what is recorded of a 202 and of a refusal has been redacted", async (t) => {
    const person = { state: "failed", name: "A. Buyer" };
    const target = await startTarget(t, ({ method }, response) =>
      method === "GET" ? person : accept(response, person, { location: "/job" }),
    );
    const middleware = [{ redact: { fields: ["name"] } }];
    const { caller } = await scene.namespace(t, {
      name: "ship",
      http: { url: target.url },
      confirm: polling,
      middleware,
    });
    await t.expect(caller.call("ship")).rejects.toMatchObject({ details: { body: { name: "[redacted]" } } });
    const { tasks } = await caller.tasks({ capability: "reach.step" });
    const recorded = JSON.stringify(await Promise.all(tasks.map(({ id }) => caller.task(id).result())));
    t.expect(recorded).toContain("[redacted]");
    t.expect(recorded).not.toContain("Buyer");
  });
}

export function testConfirmationAlone(scene: Scene) {
  test("a wait outlives a bridge that is killed or stopped, and only an idempotent request goes twice", async (t) => {
    let answering = false;
    const target = await startJobs(t, () => ({ state: answering ? "done" : "queued" }));
    const silent = await startTarget(t, () => (answering ? "done" : undefined));
    const confirm = { ...states, poll: { interval: "100ms" } };
    const actions = [
      { name: "polled", http: { url: target.url }, confirm },
      { name: "called", http: { url: target.url }, confirm: { callback: {} } },
      { name: "read", idempotent: true, http: { url: `${silent.url}/read` }, confirm },
      { name: "pay", http: { url: `${silent.url}/pay` }, confirm },
      { name: "removed", http: { url: target.url }, confirm },
    ];
    t.onTestFinished(() => scene.mesh.startBridge());
    await scene.mesh.stopBridge();
    const { caller } = await scene.namespace(t, ...actions);
    const [polled, called, read, pay, removed] = await caller.submitMany(
      actions.map(({ name }) => ({ capability: name })),
    );
    const env = { REACH_URL: scene.mesh.urls.join(","), REACH_GATEWAY_URL: `${scene.mesh.gatewayUrl}/` };
    const doomed = await startReach(["service", "bridge", "--port", "0"], { env });
    await Promise.all([...[polled, called, removed].map(untilWaiting), until(() => silent.requests.length === 2)]);
    await doomed.stop("SIGKILL");

    await scene.mesh.startBridge();
    await t.expect(pay.result()).rejects.toMatchObject({ reason: "OUTCOME_UNKNOWN" });
    await until(() => silent.requests.length === 3);
    await read.cancel();
    t.expect(silent.requests.map(({ url }) => url).sort()).toEqual(["/pay", "/read", "/read"]);

    const outcomesOf = async (handle) => (await handle.get()).attempts.map(({ outcome }) => outcome);
    await until(async () => (await outcomesOf(called)).length > 1);
    await untilWaiting(called);
    await scene.mesh.stopBridge();
    await until(async () => (await outcomesOf(called)).includes("parked"));
    answering = true;
    const url = sentTo(target).find(({ headers }) => headers["callback-url"]).headers["callback-url"];
    t.expect(await post(url, "7")).toMatchObject({ status: 200 });
    await caller.config.apply(fileOf([{ name: "polled", http: { url: target.url } }, actions[1]]), { prune: true });
    await scene.mesh.startBridge();
    t.expect([await polled.result(), await called.result()]).toEqual([{ state: "done" }, 7]);
    t.expect(await outcomesOf(called)).toEqual(["lost", "parked", "succeeded"]);
    await t.expect(removed.result()).rejects.toThrow("its work may have been done");
    t.expect(sentTo(target)).toHaveLength(3);
  });
}
