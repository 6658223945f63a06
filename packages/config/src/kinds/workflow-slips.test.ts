import { describe, expect, test } from "vitest";
import { applied, marked, workflow } from "../config.suite.ts";

const problemsOf = (steps, more = "") => applied(workflow(steps, more)).problems;
const refuses = (steps, problem) => expect(problemsOf(steps)).toEqual([expect.stringContaining(marked(problem))]);
const accepts = (steps) => expect(problemsOf(steps)).toEqual([]);
const repeat = (steps, until = "true") => `{ repeat: { max: 2, until: "${until}", steps: { ${steps} } } }`;
const dollar = (inner) => `$\{${inner}}`;

describe("text that looks like an expression", () => {
  test.each([
    ["b: { value: input.title }", "write << input.title >> for its value, or << 'input.title' >> for the text itself"],
    ["b: { call: x, compensate: { call: y, input: output.id } }", '"output.id" looks like'],
    ["b: { ask: 'Hello {{ input.title }}' }", "<< input.title >> for its value, or << '{{ input.title }}' >>"],
    [`b: { value: 'Hello ${dollar("input.title")}' }`, "write << input.title >>"],
    ["b: { value: '<< input.a >> and {{input.b}}' }", '"{{input.b}}" looks like'],
    ["b: { value: '{{ input }}' }", "write << input >>"],
    ["b: { value: { deep: ['item.lines[0].sku'] }, forEach: [1] }", '"item.lines[0].sku" looks like'],
    ["b: { call: x, fallback: { value: error.message } }", '"error.message" looks like'],
    ["b: { call: x, idempotencyKey: run.id }", '"run.id" looks like'],
    ["b: { ask: Go, approvers: input.owner }", '"input.owner" looks like'],
    [`b: ${repeat("c: { value: previous.c.output }")}`, '"previous.c.output" looks like'],
  ])("is refused in %s", refuses);

  test("is refused under a trigger, for that trigger's variable alone", () => {
    expect(problemsOf("", "notice: { topic: t, input: [notice.data, input.title] }")).toEqual([
      expect.stringContaining('"notice.data" looks like'),
    ]);
  });

  test.each([
    "b: { value: [input, input.txt, input.tar.gz, input.PDF, input.d/a, input.1, run.sh, run.started, steps.done] }",
    "b: { value: [output.id, item.name, error.message, 'a {{ item.name }}', '{{ user.name }}'] }",
    "b: { call: x, compensate: { call: y, input: output.json }, fallback: { value: error.unknown } }",
    "b: { call: x, forEach: [1], input: index.rebuild, onComplete: item.done }",
    `b: { value: [input.title is missing, 'cat ${dollar("input")}'] }`,
    `b: { value: ["<< 'input.title' >>", "Hello << '{{ input.title }}' >>"] }`,
  ])("stays text in %s", accepts);
});

describe("what could never work", () => {
  const asked = (condition, more = "") => `q: { ask: Go${more} }\nb: { value: 1, if: "${condition}" }`;

  test.each([
    ["b: { call: x, dependsOn: [a] }", '5:29: "a" is a step, and "dependsOn" takes the ids of tasks'],
    [`b: ${repeat("c: { call: x, dependsOn: a }")}`, 'to wait for a step, give "needs"'],
    [asked("steps.a.state == 'success'"), `steps.a.state is never "success"; a step's state is "succeeded", "failed"`],
    [asked("'done' != steps.a.state"), 'is never "done"'],
    [asked("steps.a.state in ['failed', 'canceled']"), 'is never "canceled"'],
    [asked("steps.a.state == false"), "is never false"],
    [`b: ${repeat("c: { value: 1 }", "previous.c.state == 'ok'")}`, 'previous.c.state is never "ok"'],
    [asked("steps.q.output"), "the answer is steps.q.output.value"],
    [asked("input.ok && !steps.q.output"), "the answer is steps.q.output.value"],
    [asked("steps.q.output == 'yes'"), "the answer is steps.q.output.value"],
  ])("is refused in %s", refuses);

  test.each([
    "b: { call: x, dependsOn: [another-task, '<< steps.a.output >>'] }",
    asked("steps.a.state in ['failed', 'skipped'] || steps.a.state == input.state || steps.a.output.state == 'ok'"),
    asked("steps.q.output != null && steps.q.output.value && steps.a.output"),
    asked("steps.q.output == false", ", fallback: { value: false }"),
    "q: { ask: Go }\nb: { value: '<< steps.q.output >>' }",
  ])("is not found in %s", accepts);
});

test.each([
  ["b: { vote: x }", '"vote" is not a field; did you mean "decide"?'],
  ["b:\n  value: << input.l.map(x => x.a) >>", "list.map(x, x.a)"],
  [
    `b: ${repeat("w: { value: 1 }")}\nc: { value: '<< steps.w.output >>' }`,
    'step "w" is inside the repeat "b"; from here, its last output is steps.b.output.w',
  ],
  [`b: ${repeat(`c: ${repeat("w-1: { value: 1 }")}`)}\nd: { value: 1, if: steps.w-1.output }`, 'b.output.c["w-1"]'],
  ["b: { call: x, input: { text: Hello, world } }", '5:39: within { }, a comma ends a value, so "world" is taken'],
  ["b: { ask: Hello, world }", 'a comma ends a value, so "world" is taken'],
  ["b: { call: x, input: { a: 1, b: } }", "a value is missing in input"],
  ["b: { ask: Go, schema: { type: boolean }, timeout: 1h, default: no }", '"no" is text, so write false'],
  ["b: { ask: Go, schema: { type: boolean }, timeout: 1h, default: Yes }", '"Yes" is text, so write true'],
])("the message for %s shows what to write", refuses);
