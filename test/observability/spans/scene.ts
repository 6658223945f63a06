import { AsyncLocalStorage } from "node:async_hooks";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { context, ROOT_CONTEXT } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BasicTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { connect } from "agent-reach";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { startTestMesh } from "../../support/mesh.ts";
import { startReceiver } from "./receiver.ts";

/** A span of some program that exports elsewhere. */
export function outsideSpan(flags = "01") {
  const [traceId, spanId] = [randomBytes(16).toString("hex"), randomBytes(8).toString("hex")];
  return { traceId, spanId, traceContext: { traceparent: `00-${traceId}-${spanId}-${flags}`, tracestate: "shop=1" } };
}

export const spanIdIn = ({ traceparent }) => traceparent.split("-")[2];

export const serve = (mesh, name: string, capabilities, more = {}) =>
  mesh.serve({ name, capabilities, drainOnSigterm: false, ...more });

/** The lines of a task that had one attempt and no other wait, with those of the spans under that attempt. */
export const plainTask = (capability: string, attempt: string, ...below: string[]) => [
  `task ${capability}`,
  `  ${attempt}`,
  ...below.map((line) => `    ${line}`),
  "  wait queue",
];

export const under = (name: string, ...below: string[]) => [name, ...below.map((line) => `  ${line}`)];

export const expectDrawing = (receiver, traceId: string, lines: string[], outsideId?: string) =>
  expect.poll(() => receiver.drawing(traceId, outsideId)).toEqual(lines);

/** Gives this process a tracer until the test ends, as a program's own setup would. */
export function registerTracer({ url }) {
  const storage = new AsyncLocalStorage();
  context.setGlobalContextManager({
    active: () => storage.getStore() ?? ROOT_CONTEXT,
    with: (given, work, self, ...args) => storage.run(given, () => work.apply(self, args)),
    disable: () => storage.disable(),
  });
  const exporter = new OTLPTraceExporter({ url: `${url}/v1/traces` });
  const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  onTestFinished(() => provider.shutdown().finally(() => context.disable()));
  const tracer = provider.getTracer("test");
  return (name: string, work = (_span) => undefined) =>
    tracer.startActiveSpan(name, async (span) => {
      try {
        return await work(span.spanContext());
      } finally {
        span.end();
      }
    });
}

/** A mesh, a receiver for its spans, and a `target` for its actions and webhooks, for the enclosing suite. */
export function meshWithReceiver({
  routers = 1,
  exporting = (receiver) => ({ OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url }),
}) {
  const heard = [];
  const server = createServer(({ url, headers }, response) => {
    heard.push({ path: url, headers });
    const [status, body] = url === "/refuse" ? [422, '{"message":"a private name"}'] : [200, '{"found":true}'];
    response.writeHead(status, { "content-type": "application/json" }).end(body);
  });
  const scene = { target: { url: "", headersAt: (at) => heard.findLast(({ path }) => path === at)?.headers } };
  const env = {
    OTEL_BSP_SCHEDULE_DELAY: "5",
    REACH_WEBHOOK_SECRET_HOOKS: `whsec_${randomBytes(32).toString("base64")}`,
  };
  let mesh: Awaited<ReturnType<typeof startTestMesh>>;
  beforeAll(async () => {
    await once(server.listen(0, "127.0.0.1"), "listening");
    const host = `127.0.0.1:${server.address().port}`;
    const receiver = await startReceiver();
    mesh = await startTestMesh({ routers, env: { ...env, REACH_WEBHOOK_HOSTS: host, ...exporting(receiver) } });
    scene.target.url = `http://${host}`;
    Object.assign(scene, { receiver, mesh });
  });
  afterAll(async () => {
    await mesh.close();
    scene.receiver.close();
    server.close().closeAllConnections();
  });

  /** A namespace of one test's own. Its `caller` and its `host` are on different routers, where there are two. */
  async function enter(namespace = `n${randomBytes(6).toString("hex")}`) {
    const [caller, host] = await Promise.all(
      [mesh.urls[0], mesh.urls.at(-1)].map((url) => connect({ url, namespace })),
    );
    onTestFinished(() => Promise.all([caller, host].map((one) => one.close({ timeoutMs: 0 }))));
    return { namespace, caller, host, env: { REACH_URL: mesh.urls[0], REACH_NAMESPACE: namespace } };
  }
  return Object.assign(scene, { enter });
}
