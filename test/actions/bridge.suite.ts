import { ReachError } from "@agent-reach/protocol";
import { connectVerbatim, JsonText } from "@agent-reach/sdk/verbatim";
import { test, vi } from "vitest";
import { Blobs } from "../../packages/sdk/src/payloads/blobs.ts";
import { startReach } from "../support/processes.ts";
import { gate } from "../support/two-routers.ts";
import { $, fileOf, type Scene, startTarget, until } from "./scene.ts";

const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    (output) => ({ output }),
    (error) => error,
  );

export function testBridge(scene: Scene) {
  test("an action is a capability, with its description and schemas, and a workflow's step", async (t) => {
    const target = await startTarget(t, ({ body }) => ({ id: 7, ...JSON.parse(body) }));
    const [input, output] = [
      { type: "object", required: ["sku"] },
      { type: "object", required: ["id"] },
    ];
    const { caller } = await scene.namespace(
      t,
      { name: "order.create", description: "Places an order", input, output, http: { url: `${target.url}/orders` } },
      {
        kind: "Workflow",
        name: "buy",
        steps: { order: { call: "order.create", input: { sku: "b" } } },
        output: $("steps.order.output.id"),
      },
    );
    t.expect(await caller.call("order.create", { sku: "a" })).toEqual({ id: 7, sku: "a" });
    t.expect(await caller.call("buy")).toBe(7);
    t.expect(await caller.capabilities("order.create")).toMatchObject([
      {
        agent: "reach.bridge",
        description: "Places an order",
        inputSchema: input,
        outputSchema: output,
        idempotent: false,
      },
    ]);
    await t.expect(caller.call("order.create", {})).rejects.toMatchObject({ reason: "INVALID_INPUT" });
    t.expect(target.requests.map(({ method, url }) => `${method} ${url}`)).toEqual(["POST /orders", "POST /orders"]);
  });

  test("payloads keep every digit, and each namespace has its own action of a name", async (t) => {
    const target = await startTarget(t, ({ body }, response) =>
      response.setHeader("content-type", "application/json").end(body),
    );
    const text = '{"id":18446744073709551617,"price":1.0}';
    for (const path of ["/first", "/second"]) {
      const { join } = await scene.namespace(t, { name: "echo", http: { url: target.url + path } });
      t.expect(await (await join({}, connectVerbatim)).call("echo", new JsonText(text))).toMatchObject({ text });
    }
    t.expect(target.requests).toMatchObject([
      { url: "/first", body: text },
      { url: "/second", body: text },
    ]);
  });

  test("a reply that does not fit the output schema fails the task, and is not asked for again", async (t) => {
    const target = await startTarget(t, () => ({}));
    const { caller } = await scene.namespace(t, {
      name: "get",
      idempotent: true,
      output: { required: ["id"] },
      http: { url: target.url },
    });
    t.expect(await failureOf(caller.call("get"))).toMatchObject({
      reason: "INVALID_OUTPUT",
      message: t.expect.stringContaining("the request succeeded, but"),
    });
    t.expect(target.requests).toHaveLength(1);
  });

  test("a request under way ends on its version, queued tasks take the new one, and those of a removed action fail", async (t) => {
    const held = { "/old": gate<void>(), "/new": gate<void>() };
    const target = await startTarget(t, ({ url }) => held[url].opened.then(() => url));
    const action = (path: string) => ({ name: "get", http: { url: target.url + path } });
    const policy = { kind: "Policy", capability: "get", concurrency: 1 };
    const { caller, apply } = await scene.namespace(t, action("/old"), policy);
    const [first, second, third] = [await caller.submit("get"), await caller.submit("get"), await caller.submit("get")];
    await until(() => target.requests.length === 1);
    await apply(action("/new"));
    held["/old"].open();
    await until(() => target.requests.length === 2);
    await caller.config.apply(fileOf([policy]), { prune: true });
    await t.expect(caller.call("get")).rejects.toThrow('"get" is an action that was removed');
    held["/new"].open();
    t.expect([await first.result(), await second.result()]).toEqual(["/old", "/new"]);
    await t.expect(third.result()).rejects.toThrow('the action "get" was removed');
    t.expect(target.requests).toHaveLength(2);
  });

  // It is dear, and the places under a concurrency have tests of their own on both sets of drivers.
  const onCluster = test.runIf(process.env.REACH_TEST_DRIVERS === "cluster");
  onCluster("a slow action has 200 requests under way at most, and holds up no other", async (t) => {
    const slow = gate<void>();
    const target = await startTarget(t, ({ url }) => (url === "/slow" ? slow.opened.then(() => 1) : 2));
    const { caller } = await scene.namespace(
      t,
      ...["slow", "quick"].map((name) => ({ name, http: { url: `${target.url}/${name}`, timeout: "2m" } })),
    );
    const handles = await caller.submitMany(Array.from({ length: 200 }, () => ({ capability: "slow" })));
    await until(() => target.requests.length === 200);
    handles.push(await caller.submit("slow"));
    t.expect(await caller.call("quick")).toBe(2);
    t.expect((await handles[200].get()).waitingFor).toMatchObject({ reason: "concurrency_limit" });
    t.expect(target.requests).toHaveLength(201);
    slow.open();
    t.expect(await handles[200].result()).toBe(1);
  });

  test("a drain lets a request end, and leaves other namespaces their bridge", async (t) => {
    const reply = gate<void>();
    const target = await startTarget(t, () => reply.opened.then(() => "done"));
    const pay = { name: "pay", http: { url: target.url } };
    const [{ caller }, other] = [await scene.namespace(t, pay), await scene.namespace(t, pay)];
    const underWay = await caller.submit("pay");
    await until(() => target.requests.length === 1);
    const [bridge] = await caller.agents();
    await caller.drain(bridge.id);
    reply.open();
    t.expect(await underWay.result()).toBe("done");
    await caller.drain(bridge.id, { wait: true });
    t.expect(await other.caller.call("pay")).toBe("done");
    t.expect(target.requests).toHaveLength(2);
  });

  test("a caller's at_least_once does not hold for an action that is not idempotent", async (t) => {
    const target = await startTarget(t, () => "done");
    const { caller } = await scene.namespace(t, { name: "pay", http: { url: target.url } });
    for (const [asked, delivery] of [
      ["at_least_once", "exactly_once"],
      ["at_most_once", "at_most_once"],
    ] as const) {
      t.expect(await (await caller.submit("pay", null, { delivery: asked })).get()).toMatchObject({ delivery });
    }
  });
}

export function testBridgeAlone(scene: Scene) {
  test("when its reply cannot be stored, only an idempotent action is sent again", async (t) => {
    const target = await startTarget(t, (_, response) => response.setHeader("content-type", "image/png").end("a"));
    const { caller } = await scene.namespace(
      t,
      { name: "read", idempotent: true, http: { url: `${target.url}/read` } },
      { name: "pay", http: { url: `${target.url}/pay` } },
    );
    const upload = vi.spyOn(Blobs.prototype, "upload");
    t.onTestFinished(() => upload.mockRestore());
    const failOnce = () => upload.mockRejectedValueOnce(new ReachError("INTERNAL", "the disk is full"));
    failOnce();
    await caller.call("read");
    failOnce();
    t.expect(await failureOf(caller.call("pay"))).toMatchObject({
      reason: "OUTCOME_UNKNOWN",
      message: t.expect.stringContaining("the disk is full"),
    });
    t.expect(target.requests.map(({ url }) => url)).toEqual(["/read", "/read", "/pay"]);
  });

  test("after its bridge is killed mid-request, only an idempotent action is sent again", async (t) => {
    let answering = false;
    const target = await startTarget(t, () => (answering ? "done" : undefined));
    const action = (name: string, idempotent: boolean) => ({
      name,
      idempotent,
      http: { url: `${target.url}/${name}` },
    });
    await scene.mesh.stopBridge();
    t.onTestFinished(() => scene.mesh.startBridge());
    const { caller, apply } = await scene.namespace(
      t,
      action("read", true),
      action("pay", false),
      action("changed", true),
    );
    const [read, pay, changed] = await caller.submitMany(
      ["read", "pay", "changed"].map((capability) => ({ capability })),
    );
    await apply(action("changed", false));

    const bridge = await startReach(["service", "bridge", "--port", "0"], {
      env: { REACH_URL: scene.mesh.urls.join(",") },
    });
    await until(() => target.requests.length === 3);
    await bridge.stop("SIGKILL");
    answering = true;
    await scene.mesh.startBridge();

    t.expect(await read.result()).toBe("done");
    for (const handle of [pay, changed])
      await t.expect(handle.result()).rejects.toMatchObject({ reason: "OUTCOME_UNKNOWN" });
    t.expect(target.requests.map(({ url }) => url).sort()).toEqual(["/changed", "/pay", "/read", "/read"]);
  });

  test("a bridge that stops ends its requests first; then work waits, and why and doctor say for what", async (t) => {
    const reply = gate<void>();
    const target = await startTarget(t, () => reply.opened.then(() => "done"));
    const { caller, apply } = await scene.namespace(t, { name: "pay", http: { url: target.url } });
    const underWay = await caller.submit("pay");
    await until(() => target.requests.length === 1);
    const stopped = scene.mesh.stopBridge();
    t.onTestFinished(() => scene.mesh.startBridge());
    await until(async () => (await caller.agents()).every(({ state }) => state !== "live"));
    reply.open();
    t.expect(await underWay.result()).toBe("done");
    await stopped;

    await apply({ name: "refund", input: { type: "string" }, http: { url: target.url } });
    await t.expect(caller.submit("refund", 1)).rejects.toMatchObject({ reason: "INVALID_INPUT" });
    const waiting = await caller.submit("refund", "a");
    const advice = t.expect.stringContaining('"reach service bridge"');
    await t.expect
      .poll(async () => JSON.stringify(await caller.why(waiting.id)))
      .toContain('no bridge runs the action \\"refund\\"');
    t.expect(await caller.doctor()).toContainEqual(
      t.expect.objectContaining({ check: "bridge", level: "failure", nextStep: advice }),
    );
    await scene.mesh.startBridge();
    t.expect(await waiting.result()).toBe("done");
  });
}
