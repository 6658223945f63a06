import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { documentsOf, everyAction, inForce, marked, workflow } from "./config.suite.ts";
import { evaluate, render, toJson } from "./expressions/index.ts";

const stepOf = (steps, id = "b") =>
  inForce(workflow(steps))
    .workflows.get("w")
    .steps.find((step) => step.id === id);
const optionsOf = (fields, input = null) => render(stepOf(`b: { call: x, ${fields} }`).action.options, { input });
const whole = (expression) => marked(`"<< ${expression} >>"`);

test("every action reaches the orchestrator with its meaning", () => {
  const { steps, ...rest } = inForce(everyAction).workflows.get("order.refund");
  expect(rest).toEqual({
    name: "order.refund",
    description: "Refunds an order",
    inputSchema: '{"type":"object","required":["id"]}',
    schedule: { cron: "30 7 * * MON-FRI", timeZone: "Europe/Berlin", input: `{"id":${whole("schedule.at")}}` },
    notice: { topic: "order.*", if: "notice.data.total > 0", input: whole("notice.data") },
    checks: [{ that: "size(output) > 0", message: marked('"no letter for << input.id >>"') }],
    output: whole("steps.letter.output.write"),
  });
  expect(steps).toMatchObject([
    { id: "find", needs: [], action: { type: "call", capability: "order.find" }, fallback: { type: "value" } },
    { id: "total", needs: ["find"], action: { type: "value", value: whole("size(steps.find.output.lines)") } },
    { id: "rest", needs: ["find"], action: { type: "sleep", ms: 1000 } },
    {
      id: "pay",
      needs: ["find", "total"],
      if: "steps.total.output > 0",
      forEach: whole("steps.find.output.lines"),
      concurrency: 4,
      continueOnError: true,
      compensate: { type: "call", capability: "payment.charge", input: whole("output") },
    },
    {
      action: {
        type: "ask",
        schema: '{"type":"boolean"}',
        approvers: '["finance"]',
        timeoutMs: 86_400_000,
        default: "false",
      },
    },
    { action: { type: "gather", capability: "risk.score", count: 3, quorum: 2, deadlineMs: 10_000 } },
    {
      needs: ["quotes", "total"],
      action: {
        type: "decide",
        rules: [{ if: "steps.total.output > 100", verdict: '"reject"', reason: '"too large"' }],
        choices: '["approve","reject"]',
        arbiter: { capability: "risk.lead" },
        notes: whole("steps.quotes.output"),
      },
    },
    {
      needs: [],
      action: { type: "repeat", steps: [{ needs: [] }, { needs: ["write"] }], until: "steps.review.output.ok", max: 3 },
    },
  ]);
});

test("a repeat waits for the steps outside it that those inside read", () => {
  const inner = "c: { value: 1, needs: a }, d: { value: 1, if: steps.c.output && steps.e.output }";
  const { needs, action } = stepOf(
    `b: { repeat: { steps: { ${inner} }, until: steps.f.output, max: 1 } }\ne: { value: 1 }\nf: { value: 1 }`,
  );
  expect([needs, action.steps.map((step) => step.needs)]).toEqual([
    ["a", "e", "f"],
    [[], ["c"]],
  ]);
});

test.each(["find-order", "step-1", "2nd", "größe", "翻译", "__proto__", "constructor"])(
  "a step can be named %s",
  (id) => {
    for (const reading of [`steps.${id}.output - 1`, `steps['${id}'].output-1`]) {
      const { needs, if: condition } = stepOf(`${id}: { value: 1 }\nb: { value: 1, if: "${reading}" }`);
      expect([needs, evaluate(condition, { steps: { [id]: { output: 3 } } })]).toEqual([[id], 2]);
    }
  },
);

test("every option gets the name and the unit that the SDK has for it", () => {
  const same = {
    agent: "a",
    instance: "i",
    agentTags: ["t"],
    version: "^1",
    priority: "low",
    dependsOn: ["d"],
    orderingKey: "o",
    delivery: "exactly_once",
    idempotencyKey: "k",
    maxAttempts: 2,
    context: null,
    project: "p",
    labels: { l: "v" },
    budget: { cost: 0.5 },
    onComplete: "c",
  };
  const timed = "delay: 0s, backoff: 1s, timeout: 2s, idleTimeout: 3s, totalTimeout: 1m";
  expect(optionsOf(`${JSON.stringify(same).slice(1, -1)}, ${timed}`)).toEqual({
    ...same,
    delayMs: 0,
    backoffMs: 1000,
    timeoutMs: 2000,
    idleTimeoutMs: 3000,
    totalTimeoutMs: 60_000,
  });
});

test.each([
  ['timeout: "<< input >>"', "1m30s", { timeoutMs: 90_000 }],
  ['delay: "<< input >>d"', 1.5, { delayMs: 129_600_000 }],
  ['backoff: "<< duration(input) >>"', "1500ms", { backoffMs: 1500 }],
  ['agentTags: "<< input >>"', "eu", { agentTags: ["eu"] }],
  ['agentTags: "<< input >>"', ["eu", "gpu"], { agentTags: ["eu", "gpu"] }],
  ['agentTags: "in-<< input >>"', "eu", { agentTags: ["in-eu"] }],
  ['labels: { order: "<< input >>" }', 7, { labels: { order: "7" } }],
  ['budget: { tasks: "<< input * 2 >>" }', 2, { budget: { tasks: 4 } }],
])("the option %s is computed from %j", (field, input, options) => {
  expect(optionsOf(field, input)).toEqual(options);
});

test("a computed duration needs its unit too", () => {
  expect(() => optionsOf('timeout: "<< input >>"', 5000)).toThrow("a duration is text with a unit");
});

test("a number keeps the digits that the file gave it", () => {
  const { action } = stepOf(
    'b: { call: x, input: { id: 18446744073709551617, ratio: 1.0, next: "<< 9007199254740993 + 2 >>" } }',
  );
  expect(toJson(render(action.input, {}), "the input").text).toBe(
    '{"id":18446744073709551617,"ratio":1.0,"next":9007199254740995}',
  );
});

test("the examples in the pages on files can be applied", () => {
  for (const page of ["expressions", "policies", "triggers"]) {
    const text = readFileSync(new URL(`../../../docs/${page}.md`, import.meta.url), "utf8");
    const examples = Array.from(text.matchAll(/^```yaml\n(kind:.*?)^```/gms), ([, yaml]) => yaml);
    expect(documentsOf(examples.join("---\n")), page).not.toEqual([]);
  }
});
