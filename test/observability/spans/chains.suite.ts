import { trace } from "@opentelemetry/api";
import { PermanentError, ReachError } from "agent-reach";
import { expect, test, vi } from "vitest";
import { pythonEnv } from "../../../scripts/python-env.mjs";
import { apply, policy, workflow } from "../../security/fence-helpers.ts";
import { spawnProcess } from "../../support/processes.ts";
import { expectDrawing, outsideSpan, plainTask, registerTracer, serve, spanIdIn, under } from "./scene.ts";

export function chainsSuite(scene) {
  const named = (traceId: string, name: string) => scene.receiver.of(traceId).filter((span) => span.name === name);

  test("a chain through TypeScript, Python and an action is one connected trace", { timeout: 300_000 }, async () => {
    const { receiver, target } = scene;
    const { caller, host, env } = await scene.enter();
    const span = registerTracer(receiver);
    const { python, env: pythonSettings } = await pythonEnv();
    const settings = { ...pythonSettings, ...env, OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url };
    await Promise.all([
      spawnProcess(python, ["test/observability/spans/traced_agent.py"], { env: settings }).waitFor(/^ready/),
      apply(caller, { kind: "Action", name: "crm.lookup", http: { url: `${target.url}/crm`, method: "POST" } }),
      serve(host, "writer", { write: (input, task) => span("in TypeScript", () => task.call("research", input)) }),
    ]);
    const task = await span("checkout", () => caller.submit("write", { customer: "a private name" }));
    expect(await task.result()).toEqual({ found: true });

    const { traceId } = await task.get();
    const action = plainTask("crm.lookup", "execute_tool crm.lookup");
    const research = plainTask("research", "invoke_agent researcher", ...under("in Python", ...action));
    const write = plainTask("write", "invoke_agent writer", ...under("in TypeScript", ...research));
    await expectDrawing(receiver, traceId, under("checkout", ...write));
    const [tool] = named(traceId, "execute_tool crm.lookup");
    expect(target.headersAt("/crm").traceparent).toBe(`00-${traceId}-${tool.spanId}-01`);
    expect(tool.attributes).toMatchObject({
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "crm.lookup",
    });
    expect(JSON.stringify(receiver.of(traceId))).not.toMatch(/private name|found/);
  });

  test("each wait and each attempt has a span, and together they fill the task's", async () => {
    const { caller, host, namespace } = await scene.enter();
    const given = [];
    function flaky(_, task) {
      given.push(task.traceContext);
      task.usage({ inputTokens: 10 * task.attempt, outputTokens: 3, cost: 0.25 });
      if (task.attempt === 1) throw new ReachError("UNAVAILABLE", "the model is away", { code: "AWAY" });
    }
    await serve(host, "writer", { flaky }, { version: "1.2.0" });
    const { traceId, spanId, traceContext } = outsideSpan();
    const options = { traceContext, backoffMs: 40, session: "talk", labels: { order: "7" } };
    const task = await caller.submit("flaky", null, options);
    const parts = ["invoke_agent writer", "invoke_agent writer", "wait backoff", "wait queue", "wait queue"];
    await expectDrawing(scene.receiver, traceId, under("task flaky", ...parts), spanId);

    const [whole] = named(traceId, "task flaky");
    const [first, second] = named(traceId, "invoke_agent writer").sort((a, b) => a.start - b.start);
    const [queued, requeued] = named(traceId, "wait queue").sort((a, b) => a.start - b.start);
    const [backoff] = named(traceId, "wait backoff");
    // Each router reads the store's clock by itself, so a boundary may be off by their difference.
    const inTurn = [queued, first, backoff, requeued, second];
    for (const [at, { start }] of inTurn.entries()) expect(start).toBeCloseTo(inTurn[at - 1]?.end ?? whole.start, -3);
    expect([queued.start, backoff.start, requeued.start]).toEqual([whole.start, first.end, backoff.end]);
    expect(first).toMatchObject({ error: "the model is away", tracestate: "shop=1" });
    expect(first.attributes).toEqual({
      "error.type": "HANDLER_FAILED",
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.provider.name": "agent_reach",
      "gen_ai.agent.name": "writer",
      "gen_ai.agent.version": "1.2.0",
      "gen_ai.conversation.id": "talk",
      "gen_ai.usage.input_tokens": 10,
      "gen_ai.usage.output_tokens": 3,
      "reach.usage.cost": 0.25,
      "reach.namespace": namespace,
      "reach.task.id": task.id,
      "reach.capability": "flaky",
      "reach.instance": (await task.get()).attempts[0].instance,
      "reach.attempt.number": 1,
      "reach.attempt.outcome": "failed",
      "reach.error.code": "AWAY",
    });
    expect([second.error, whole.error]).toEqual([undefined, undefined]);
    expect(whole.attributes).toMatchObject({ "reach.task.attempts": 2, "reach.label.order": "7" });
    expect(given.map(spanIdIn)).toEqual([first.spanId, second.spanId]);
    expect(given[1].tracestate).toBe("shop=1");
  });

  test("a task that is canceled while it waits has its wait, and no attempt", async () => {
    const { caller, host } = await scene.enter();
    await serve(host, "writer", { echo: (input) => input });
    const task = await caller.submit("echo", 1, { delayMs: 3_600_000 });
    await task.cancel("not needed");
    const { traceId } = await task.get();
    await expectDrawing(scene.receiver, traceId, under("task echo", "wait delay"));
    expect(named(traceId, "task echo")[0].attributes["error.type"]).toBe("CANCELED");
  });

  test("a handler that is parked until its attempts are folded leaves no span without its parent", async () => {
    const { caller, host } = await scene.enter();
    const rounds = 11;
    async function durable(_, task) {
      await task.step("draft-a7", () => 1);
      await task.sleep(0);
      for (let round = 0; round < rounds; round++) await task.ask(`round ${round}?`);
    }
    let agent = await serve(host, "writer", { durable });
    const task = await caller.submit("durable");
    for (let round = 0; round < rounds; round++) {
      const { id } = await vi.waitUntil(async () => (await caller.questions()).questions[0], { timeout: 30_000 });
      await agent.close();
      await caller.answer(id, "yes");
      agent = await serve(host, "writer", { durable });
    }
    await task.result();
    const { traceId, attempts } = await task.get();
    await expect.poll(() => ["task durable", "ask"].map((name) => named(traceId, name).length)).toEqual([1, rounds]);
    const runs = named(traceId, "task durable")[0].attributes["reach.task.attempts"];
    expect(runs).toBeGreaterThan(attempts.length);
    await expect.poll(() => new Set(named(traceId, "invoke_agent writer").map(({ spanId }) => spanId)).size).toBe(runs);
    expect(scene.receiver.drawing(traceId).filter((line) => !line.startsWith(" "))).toEqual(["task durable"]);
    expect(named(traceId, "step draft").map(({ attributes }) => attributes["reach.task.key"])).toEqual(["draft-a7"]);
    expect(named(traceId, "sleep")).toHaveLength(1);
    expect(named(traceId, "invoke_agent writer").filter(({ error }) => error)).toEqual([]);
  });

  test("a workflow that a notice starts, its onComplete and its webhook stay in the sender's trace", async () => {
    const { receiver, target } = scene;
    const { caller, host } = await scene.enter("hooks");
    await serve(host, "writer", { echo: (input) => input, after: () => null });
    await apply(caller, workflow("release", { one: { call: "echo" } }, { notice: { topic: "merged" } }));
    const published = outsideSpan();
    await caller.publish("merged", 1, { traceContext: published.traceContext });
    const [, ...below] = plainTask("echo", "invoke_agent writer");
    const run = plainTask("release", "invoke_workflow release", "task echo (one)", ...below);
    await expectDrawing(receiver, published.traceId, run, published.spanId);

    const { traceId, spanId, traceContext } = outsideSpan();
    await caller.call("echo", 1, { traceContext, onComplete: "after", webhook: `${target.url}/hook` });
    const sequels = [
      ...plainTask("after", "invoke_agent writer"),
      ...plainTask("reach.webhook", "execute_tool reach.webhook"),
    ];
    await expectDrawing(receiver, traceId, under("task echo", "invoke_agent writer", ...sequels, "wait queue"), spanId);
    const [delivery] = named(traceId, "execute_tool reach.webhook");
    expect(target.headersAt("/hook")).toMatchObject({
      traceparent: `00-${traceId}-${delivery.spanId}-01`,
      tracestate: "shop=1",
    });
  });

  test("with no tracer, what a subscriber starts nests under the span that published the notice", async () => {
    const { caller, host } = await scene.enter();
    await serve(host, "writer", { echo: (input) => input, tell: () => host.publish("told", 1) });
    await caller.subscribe("heard", () => caller.publish("passed", 1));
    await caller.subscribe("passed", () => caller.call("tell"));
    await caller.subscribe("told", () => caller.call("echo"));
    const { traceId, spanId, traceContext } = outsideSpan();
    await caller.publish("heard", 1, { traceContext });
    const lines = plainTask("tell", "invoke_agent writer", ...plainTask("echo", "invoke_agent writer"));
    await expectDrawing(scene.receiver, traceId, lines, spanId);
  });

  test("every way to send takes the active span along, and none leaks from where the handlers were set up", async () => {
    const { receiver } = scene;
    const span = registerTracer(receiver);
    const actives = [];
    const { caller, setup } = await span("setup", async (setup) => {
      const { caller, host } = await scene.enter();
      await serve(host, "writer", { echo: (input) => input });
      await host.subscribe("told", () => span("subscriber"));
      await host.subscribe("bare", () => actives.push(trace.getActiveSpan()));
      return { caller, setup };
    });
    const { traceId, events } = await span("request", async ({ traceId }) => {
      const items = [
        { capability: "echo", key: "b", dependsOn: ["a"] },
        { capability: "echo", key: "a" },
      ];
      await Promise.all([
        caller.submitMany(items),
        caller.publish("told"),
        caller.publish("bare", 1, { traceContext: null }),
      ]);
      return { traceId, events: caller.stream("echo", 1) };
    });
    for await (const _ of events);
    const tops = () => receiver.drawing(traceId).filter((line) => !line.startsWith("    "));
    await expect.poll(tops).toEqual(under("request", "subscriber", "task echo", "task echo", "task echo"));
    await expect.poll(() => actives).toEqual([undefined]);
    await expectDrawing(receiver, setup.traceId, ["setup"]);
  });

  test("what a subscriber detaches leaves the publisher's trace, though it is sent in a batch", async () => {
    const { caller, host } = await scene.enter();
    await serve(host, "writer", { echo: (input) => input });
    const started = [];
    const items = [false, true].map((detached) => ({ capability: "echo", detached }));
    await caller.subscribe("told", async () => started.push(...(await caller.submitMany(items))));
    const { traceId, traceContext } = outsideSpan();
    await host.publish("told", 1, { traceContext });
    await expect.poll(() => started).toHaveLength(2);
    const joined = await Promise.all(started.map(async (task) => (await task.get()).traceId === traceId));
    expect(joined).toEqual([true, false]);
  });

  test("a child stays in its parent's trace; a detached task and a retry have their own, with a link back", async () => {
    const { receiver } = scene;
    const { caller, host } = await scene.enter();
    const foreign = outsideSpan();
    const detached = [];
    async function parent(_, task) {
      await task.call("echo", 1, { traceContext: foreign.traceContext });
      detached.push(await task.submit("echo", 2, { detached: true }));
      throw new PermanentError("no");
    }
    await serve(host, "writer", { parent, echo: (input) => input });
    const { traceId, spanId, traceContext } = outsideSpan();
    const task = await caller.submit("parent", null, { traceContext });
    const lines = plainTask("parent", "invoke_agent writer", ...plainTask("echo", "invoke_agent writer"));
    await expectDrawing(receiver, traceId, lines, spanId);
    expect(named(traceId, "task echo")[0].links).toEqual([{ traceId: foreign.traceId, spanId: foreign.spanId }]);

    const left = (await detached[0].get()).traceId;
    await expectDrawing(receiver, left, plainTask("echo", "invoke_agent writer"));
    expect(named(left, "task echo")[0].links).toEqual([{ traceId, spanId: named(traceId, "task echo")[0].parentId }]);

    const again = (await (await caller.retry(task.id)).get()).traceId;
    await expect.poll(() => named(again, "task parent")).toHaveLength(1);
    const link = { traceId, spanId: named(traceId, "task parent")[0].spanId };
    expect(named(again, "task parent")).toMatchObject([{ parentId: undefined, links: [link] }]);
  });

  test("an error's message hides marked values, its own and those of the tasks above and below it", async () => {
    const { receiver } = scene;
    const { caller, host } = await scene.enter();
    await apply(caller, policy("pay", { redact: ["card"] }));
    function refuse(input) {
      throw new PermanentError(`the bank refused ${input}`);
    }
    const pay = ({ card }, task) => task.call("refuse", card);
    const order = (_, task) => task.call("pay", { card: "4242424242424242" });
    await serve(host, "writer", { order, pay, refuse });
    const { traceId, traceContext } = outsideSpan();
    await expect(caller.call("order", null, { traceContext })).rejects.toThrow("4242");
    await expect
      .poll(() => receiver.of(traceId).filter(({ error }) => error?.includes("refused [redacted]")))
      .toHaveLength(6);
    expect(JSON.stringify(receiver.of(traceId))).not.toContain("42424242");
  });

  test("a message in which the mesh quotes a payload is left out, and so is the parent's that repeats it", async () => {
    const { receiver, target } = scene;
    const { caller, host } = await scene.enter();
    await apply(caller, { kind: "Action", name: "crm.refuse", http: { url: `${target.url}/refuse`, method: "POST" } });
    await serve(host, "writer", { parent: (_, task) => task.call("crm.refuse") });
    const { traceId, traceContext } = outsideSpan();
    await expect(caller.call("parent", null, { traceContext })).rejects.toThrow("a private name");
    await expect.poll(() => receiver.of(traceId).filter(({ error }) => error)).toHaveLength(4);
    expect(JSON.stringify(receiver.of(traceId))).not.toContain("a private name");
    expect(named(traceId, "task parent")[0].error).toMatch(/^HANDLER_FAILED \(HTTP_422\); .* see "reach task [\w-]+"$/);
  });

  test("a workflow's spans name its steps, show the one that failed, and quote no value", async () => {
    const { receiver } = scene;
    const { caller, host } = await scene.enter();
    await serve(host, "writer", { name: () => ({ x: "a private name" }) });
    const steps = {
      a: { call: "name" },
      each: { call: "name", forEach: "${{ [1, 2] }}" },
      b: { needs: ["a", "each"], value: "${{ int(steps.a.output.x) }}" },
    };
    await apply(caller, workflow("count", steps));
    const { traceId, spanId, traceContext } = outsideSpan();
    await expect(caller.call("count", null, { traceContext })).rejects.toThrow("a private name");
    const calls = ["a", "each", "each"].flatMap((step) => plainTask(`name (${step})`, "invoke_agent writer"));
    await expectDrawing(receiver, traceId, plainTask("count", "invoke_workflow count", "step b", ...calls), spanId);
    expect(named(traceId, "step b")[0].error).toBe(`INVALID_ARGUMENT; see "reach trace ${traceId}"`);
    expect(named(traceId, "task count")[0].error).toContain('see "reach task');
    expect(JSON.stringify(receiver.of(traceId))).not.toContain("a private name");
  });

  test("a handler's own words are shown above it, in a workflow too, and a question's are not", async () => {
    const { receiver } = scene;
    const { caller, host } = await scene.enter();
    await serve(host, "writer", {
      refuse: () => Promise.reject(new PermanentError("the bank is shut")),
      asks: (_, task) => task.ask("a private name?", { timeoutMs: 1 }),
    });
    await apply(caller, workflow("pay", { one: { call: "refuse" } }));
    const { traceId, traceContext } = outsideSpan();
    await expect(caller.call("pay", null, { traceContext })).rejects.toThrow("is shut");
    await expect(caller.call("asks", null, { traceContext })).rejects.toThrow("a private name");
    await expect.poll(() => receiver.of(traceId).filter(({ error }) => error)).toHaveLength(7);
    expect(named(traceId, "task pay")[0].error).toMatch(/^HANDLER_FAILED \(STEP_FAILED\); .* cause: the bank is shut$/);
    expect(named(traceId, "task asks")[0].error).toMatch(/^TIMED_OUT; /);
    expect(JSON.stringify(receiver.of(traceId))).not.toContain("a private name");
  });

  test("pausing a trace holds that one, though the task with its digits has joined another", async () => {
    const { caller, host } = await scene.enter();
    await serve(host, "writer", { echo: (input) => input });
    const later = { delayMs: 3_600_000 };
    const { id } = await caller.submit("echo", 1, { ...later, traceContext: outsideSpan().traceContext });
    const trace = id.replaceAll("-", "");
    await caller.submit("echo", 1, { ...later, traceContext: { traceparent: `00-${trace}-${"1".repeat(16)}-00` } });
    await caller.pause({ trace });
    expect(await caller.pauses()).toMatchObject([{ target: { trace } }]);
  });

  test("roots that share a trace are drawn together, and are strangers to each other's questions", async () => {
    const { caller, host } = await scene.enter();
    const capabilities = {
      asks: async (_, task) => (await task.ask("which?")).value,
      answers: (id) => host.answer(id, "this"),
    };
    await serve(host, "writer", capabilities);
    const { traceId, traceContext } = outsideSpan();
    const asking = await caller.submit("asks", null, { traceContext });
    await expect
      .poll(async () => (await caller.questions({ traceId })).questions)
      .toMatchObject([{ originId: asking.id }]);
    await caller.call("answers", (await caller.questions()).questions[0].id, { traceContext });
    expect(await asking.result()).toBe("this");
    expect((await caller.trace(traceId)).tree.map(({ capability }) => capability)).toEqual(["asks", "answers"]);
  });
}
