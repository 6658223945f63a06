import { afterAll, beforeAll, expect, test } from "vitest";
import { startExporter } from "../../../services/router/src/telemetry/exporter.ts";
import { readTelemetry } from "../../../services/router/src/telemetry/settings.ts";
import { startReceiver } from "./receiver.ts";
import { outsideSpan } from "./scene.ts";

function endedSpan() {
  const [{ traceId, spanId }, other] = [outsideSpan(), outsideSpan()];
  const common = { traceId, spanId, parentId: other.spanId, name: "task 写", tracestate: "a=1" };
  const attributes = { text: "é", count: 2, share: 0.5 };
  const [start, end] = [1_800_000_000_001, 1_800_000_000_999];
  const link = other.traceContext.traceparent;
  return {
    given: {
      ...common,
      attributes: { ...attributes, absent: undefined },
      kind: "SERVER",
      link,
      startedAt: start,
      endedAt: end,
      failure: "no",
    },
    received: {
      ...common,
      attributes,
      start,
      end,
      error: "no",
      links: [{ traceId: other.traceId, spanId: other.spanId }],
    },
  };
}

export function exporterSuite() {
  let receiver: Awaited<ReturnType<typeof startReceiver>>;
  beforeAll(async () => {
    receiver = await startReceiver();
  });
  afterAll(() => receiver.close());

  async function exporterWith(env) {
    const logged: string[] = [];
    const log = { warn: (line) => logged.push(line), info: (line) => logged.push(line) };
    const settings = readTelemetry({ OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url, ...env });
    return { exporter: await startExporter(settings, "r1", log), logged };
  }

  test.for([
    ["http/protobuf", "/v1/traces", "application/x-protobuf"],
    ["http/json", "/v1/traces", "application/json"],
    ["grpc", "/opentelemetry.proto.collector.trace.v1.TraceService/Export", undefined],
  ])("by %s, what is queued is sent at the stop, with its headers and its resource", async ([protocol, path, type]) => {
    const { exporter, logged } = await exporterWith({
      OTEL_EXPORTER_OTLP_ENDPOINT: protocol === "grpc" ? receiver.grpcUrl : `${receiver.url}/`,
      OTEL_EXPORTER_OTLP_PROTOCOL: "never read",
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: protocol,
      OTEL_EXPORTER_OTLP_HEADERS: "authorization=Basic%20YQ==, x-team = a,",
      OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
      OTEL_SERVICE_NAME: "mesh",
      OTEL_RESOURCE_ATTRIBUTES: "service.name=other,region=eu%2C1",
      OTEL_BSP_SCHEDULE_DELAY: "999999",
    });
    const { given, received } = endedSpan();
    exporter.add(given);
    await exporter.stop();
    const resource = expect.objectContaining({ "service.name": "mesh", "service.instance.id": "r1", region: "eu,1" });
    await expect.poll(() => receiver.of(given.traceId)).toEqual([{ ...received, resource }]);
    const headers = { authorization: "Basic YQ==", "x-team": "a", ...(type && { "content-type": type }) };
    expect(receiver.requests.at(-1)).toMatchObject({ path, headers });
    expect(logged).toEqual([]);
  });

  test("a collector that refuses is logged once, as are a full queue and the collector's return", async () => {
    const { exporter, logged } = await exporterWith({
      OTEL_BSP_MAX_QUEUE_SIZE: "4",
      OTEL_BSP_MAX_EXPORT_BATCH_SIZE: "1",
    });
    receiver.standing.status = 401;
    receiver.requests.length = 0;
    for (let count = 0; count < 100; count++) exporter.add(endedSpan().given);
    await expect.poll(() => receiver.requests).toHaveLength(5);
    receiver.standing.status = 200;
    exporter.add(endedSpan().given);
    await expect.poll(() => logged).toHaveLength(3);
    await exporter.stop();
    expect(receiver.requests).toHaveLength(6);
    expect(logged).toEqual([
      expect.stringMatching(/being dropped, since 4 wait.*OTEL_BSP_MAX_QUEUE_SIZE/),
      expect.stringContaining(
        `the collector at ${receiver.url}/v1/traces does not take them: 401 Unauthorized; check OTEL_EXPORTER_OTLP_HEADERS`,
      ),
      expect.stringContaining("takes spans again"),
    ]);
  });

  test.for([
    ["ENDPOINT", "/v1/traces", "http/json", /\d\/v1\/traces\/v1\/traces does .* 404 .*OTLP_ENDPOINT, to which/],
    ["TRACES_ENDPOINT", "", "http/protobuf", /\d\/ does .* 404 .*OTLP_TRACES_ENDPOINT, which must/],
    ["ENDPOINT", "/secret", "http/protobuf", /\d\/\.\.\.\/v1\/traces does/],
    ["ENDPOINT", "", "grpc", /check OTEL_EXPORTER_OTLP_PROTOCOL, which is grpc/],
  ])("the log says what to mend where %s has the path '%s' and speaks %s", async ([name, path, protocol, line]) => {
    const { exporter, logged } = await exporterWith({
      [`OTEL_EXPORTER_OTLP_${name}`]: receiver.url + path,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
      OTEL_BSP_MAX_EXPORT_BATCH_SIZE: "1",
    });
    receiver.standing.status = 404;
    exporter.add(endedSpan().given);
    await expect.poll(() => logged).toHaveLength(1);
    await exporter.stop();
    receiver.standing.status = 200;
    expect(logged[0]).toMatch(line);
  });

  test("a ratio that no sampler reads is warned of", async () => {
    for (const [sampler, lines] of [
      ["", [expect.stringMatching(/^OTEL_TRACES_SAMPLER_ARG is ignored/)]],
      ["traceidratio", []],
    ]) {
      const { exporter, logged } = await exporterWith({ OTEL_TRACES_SAMPLER: sampler, OTEL_TRACES_SAMPLER_ARG: "0.1" });
      await exporter.stop();
      expect(logged).toEqual(lines);
    }
  });

  test("nothing is exported unless it is asked for, and then no other variable matters", () => {
    const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: "wrong" };
    for (const env of [{}, { ...endpoint, OTEL_SDK_DISABLED: "TRUE" }, { ...endpoint, OTEL_TRACES_EXPORTER: "none" }]) {
      expect(readTelemetry({ OTEL_TRACES_SAMPLER: "wrong", ...env })).toBeUndefined();
    }
    const urlOf = (env) => readTelemetry(env).collector.url.href;
    expect(urlOf({ OTEL_TRACES_EXPORTER: "otlp" })).toBe("http://localhost:4318/v1/traces");
    expect(urlOf({ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: " https://a.example/x\r" })).toBe("https://a.example/x");
    const bare = { OTEL_EXPORTER_OTLP_ENDPOINT: "a.example:4317", OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" };
    expect(urlOf(bare)).toBe("https://a.example:4317/");
    expect(urlOf({ ...bare, OTEL_EXPORTER_OTLP_INSECURE: "true" })).toBe("http://a.example:4317/");
  });

  test.for([
    ["OTEL_TRACES_EXPORTER", "zipkin"],
    ["OTEL_EXPORTER_OTLP_ENDPOINT", "user:secret@a.example:4318"],
    ["OTEL_EXPORTER_OTLP_PROTOCOL", "http"],
    ["OTEL_EXPORTER_OTLP_HEADERS", "Authorization: secret"],
    ["OTEL_EXPORTER_OTLP_TRACES_HEADERS", "key=secret%"],
    ["OTEL_EXPORTER_OTLP_HEADERS", "key=secret%0A1"],
    ["OTEL_EXPORTER_OTLP_TIMEOUT", "10s"],
    ["OTEL_EXPORTER_OTLP_CERTIFICATE", "no-such-file.pem"],
    ["OTEL_TRACES_SAMPLER", "ratio"],
    ["OTEL_TRACES_SAMPLER_ARG", "1%"],
    ["OTEL_BSP_MAX_QUEUE_SIZE", "0"],
    ["REACH_TRACE_PAYLOADS", "yes"],
  ])("%s=%s is refused by name, and shows no credential", ([variable, value]) => {
    const read = () =>
      readTelemetry({ OTEL_TRACES_EXPORTER: "otlp", OTEL_TRACES_SAMPLER: "traceidratio", [variable]: value });
    expect(read).toThrow(new RegExp(`^${variable} (?!.*secret)`));
  });
}
