import { PermanentError, RetryAfterError } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { pino } from "pino";
import { expect, test } from "vitest";
import { Pipeline } from "./pipeline.ts";

const person = new JsonText('{"mail":"a@example.com"}');
const succeed = async () => ({ status: 200, headers: {}, body: person });

function pipelineOf(middleware, level = "warn") {
  const lines = [];
  const log = pino({ level }, { write: (line) => lines.push(JSON.parse(line)) });
  const pipeline = new Pipeline({ name: "get", middleware }, { namespace: "n", middlewareDir: undefined, log });
  const run = (perform = succeed, traceId = "t") =>
    pipeline.run(person, { id: "id", traceId, attempt: 1, signal: new AbortController().signal }, perform);
  return { lines, run, pipeline };
}

test("log samples by trace, writes every failure, and has no bodies unless asked", async () => {
  const { lines, run } = pipelineOf([{ log: { sample: 0.1, bodies: false } }]);
  for (let i = 0; i < 2000; i++) await run(succeed, `trace ${i >> 1}`);
  const traces = new Set(lines.map(({ traceId }) => traceId));
  expect(Math.abs(traces.size - 100)).toBeLessThan(30);
  expect(lines).toHaveLength(2 * traces.size);
  expect(lines[0]).toMatchObject({ action: "get", taskId: "id", status: 200, latencyMs: expect.any(Number) });
  expect(JSON.stringify(lines)).not.toContain("example.com");

  const none = pipelineOf([{ log: { sample: 0, bodies: false } }]);
  await none.run();
  await expect(none.run(() => Promise.reject(new Error("down")))).rejects.toThrow("down");
  expect(none.lines).toMatchObject([{ error: "down" }]);
});

test("a logged body is redacted wherever the stages stand, and a silent log stays so", async () => {
  const middleware = [{ log: { sample: 1, bodies: true } }, { redact: {} }];
  const [heard, silent] = [pipelineOf(middleware), pipelineOf(middleware, "silent")];
  await Promise.all([heard.run(), silent.run()]);
  expect(heard.lines).toMatchObject([{ input: '{"mail":"[redacted]"}', output: '{"mail":"[redacted]"}' }]);
  expect(silent.lines).toEqual([]);
});

test("a redacted error keeps what decides a retry, and nothing else of the data", async () => {
  const { run } = pipelineOf([{ redact: {} }]);
  const thrown = (error) => run(() => Promise.reject(error)).catch((caught) => caught);
  const later = await thrown(
    new RetryAfterError({ afterMs: 5, message: "a@example.com", cause: new Error("a@example.com") }),
  );
  expect(later).toBeInstanceOf(RetryAfterError);
  expect(later).toMatchObject({
    afterMs: 5,
    message: "[redacted]",
    stack: "RetryAfterError: [redacted]",
    cause: undefined,
  });
  expect(
    await thrown(new PermanentError("no", { code: "HTTP_400", details: { body: ["a@example.com"] } })),
  ).toMatchObject({
    code: "HTTP_400",
    details: { text: '{"body":["[redacted]"]}' },
  });
});

test("an error hides what it quotes of a named field, however many of them the input has", async () => {
  const people = Array.from({ length: 5000 }, (_, index) => ({ name: `person ${index}!` }));
  const { pipeline } = pipelineOf([{ redact: { fields: ["name"] } }]);
  const refusal = new PermanentError("person 4999! is barred", { details: { name: "Ann", why: ["Ann is barred"] } });
  const run = pipeline.run(new JsonText(JSON.stringify(people)), { signal: {} }, () => Promise.reject(refusal));
  await expect(run).rejects.toMatchObject({
    message: "[redacted] is barred",
    details: { text: '{"name":"[redacted]","why":["[redacted] is barred"]}' },
  });
});

test("with no folder for modules, nothing is sent", async () => {
  const { run } = pipelineOf([{ module: "a.mjs" }]);
  await expect(run(expect.unreachable)).rejects.toThrow("REACH_MIDDLEWARE_DIR is not set");
});
