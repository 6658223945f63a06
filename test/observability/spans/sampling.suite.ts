import { expect, test } from "vitest";
import { apply, policy } from "../../security/fence-helpers.ts";
import { expectDrawing, meshWithReceiver, outsideSpan, plainTask, registerTracer, serve, under } from "./scene.ts";

export function samplingSuite() {
  const scene = meshWithReceiver({
    exporting: ({ grpcUrl }) => ({
      OTEL_EXPORTER_OTLP_ENDPOINT: grpcUrl,
      OTEL_EXPORTER_OTLP_PROTOCOL: "grpc",
      OTEL_TRACES_SAMPLER: "parentbased_traceidratio",
      OTEL_TRACES_SAMPLER_ARG: "0.5",
      REACH_TRACE_PAYLOADS: "true",
    }),
  });
  const tree = plainTask("parent", "invoke_agent writer", ...plainTask("child", "invoke_agent writer"));

  test("a tree is sampled whole or not at all, by its sender's flag if it has one, and its handlers are told", async () => {
    const { receiver } = scene;
    const { caller, host } = await scene.enter();
    await serve(host, "writer", {
      parent: async (_, task) => [task.traceContext, await task.call("child")],
      child: (_, task) => task.traceContext,
    });
    const senders = [..."00001111"].map((flag) => outsideSpan(`0${flag}`));
    // All 40 fall on one side once in 2^39 runs.
    const roots = [...senders, ...Array(40).fill({})];
    const told = await Promise.all(roots.map(({ traceContext }) => caller.call("parent", null, { traceContext })));
    const sampled = told.map(([{ traceparent }]) => traceparent.endsWith("01"));
    expect(sampled.slice(0, 8)).toEqual([..."00001111"].map((flag) => flag === "1"));
    expect(new Set(sampled.slice(8)).size).toBe(2);
    expect(told[0]).toEqual([senders[0].traceContext, senders[0].traceContext]);

    const traceIds = told.map(([{ traceparent }]) => traceparent.split("-")[1]);
    const drawings = () => traceIds.map((traceId, at) => receiver.drawing(traceId, roots[at].spanId));
    await expect.poll(drawings).toEqual(sampled.map((yes) => (yes ? tree : [])));
    expect(told.map(([, { traceparent }]) => traceparent.endsWith("01"))).toEqual(sampled);
  });

  test("payloads that are asked for are bounded, and redacted as in the audit log", async () => {
    const { receiver } = scene;
    const { caller, host } = await scene.enter();
    await apply(caller, policy("pay", { redact: ["card"] }));
    await serve(host, "writer", {
      pay: ({ card }, task) => task.call("note", `paid with ${card}`),
      note: (text) => ({ text, padding: "x".repeat(100_000) }),
    });
    const { traceId, traceContext } = outsideSpan();
    await caller.call("pay", { card: "4242424242424242", sum: 5 }, { traceContext });
    await expect.poll(() => receiver.of(traceId)).toHaveLength(6);
    const of = (name) => receiver.of(traceId).find((span) => span.name === name).attributes;
    expect(of("task pay")["reach.task.input"]).toBe('{"card":"[redacted]","sum":5}');
    expect(of("task note")["reach.task.input"]).toBe('"paid with [redacted]"');
    expect(JSON.parse(of("task pay")["reach.task.output"])).toMatch(
      /^\{"text":"paid with \[redacted\]".{1000,2100}bytes\)$/,
    );
    expect(JSON.stringify(receiver.of(traceId))).not.toContain("42424242");
  });

  test("a step's result and a webhook's URL are no payloads", async () => {
    const { receiver, target } = scene;
    const { caller, host } = await scene.enter("hooks");
    await serve(host, "writer", { login: (_, task) => task.step("key", () => "a credential").then(() => "done") });
    const { traceId, traceContext } = outsideSpan();
    await caller.call("login", null, { traceContext, webhook: `${target.url}/hook?key=credential` });
    const names = () => receiver.of(traceId).map(({ name }) => name);
    await expect.poll(names).toEqual(expect.arrayContaining(["task login", "step key", "task reach.webhook"]));
    expect(JSON.stringify(receiver.of(traceId))).not.toContain("credential");
  });
}

export function unexportedSuite() {
  const scene = meshWithReceiver({ exporting: () => ({}) });

  test("handlers' own spans still form one trace, with or without a caller's", async () => {
    const { receiver } = scene;
    const { caller, host } = await scene.enter();
    const span = registerTracer(receiver);
    await serve(host, "writer", {
      parent: (_, task) => span("parent", ({ traceId }) => task.call("relay").then(() => traceId)),
      relay: (_, task) => task.call("child", null, { traceContext: null }),
      child: () => span("child"),
    });
    await expectDrawing(receiver, await caller.call("parent"), under("parent", "child"));
    const task = await span("request", () => caller.submit("parent"));
    await expectDrawing(receiver, (await task.get()).traceId, under("request", ...under("parent", "child")));
  });
}
