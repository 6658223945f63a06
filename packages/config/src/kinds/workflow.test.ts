import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { applied, documentsOf, everyAction, marked, workflow } from "../config.suite.ts";
import { changesBetween, readFiles, unknownCapabilities, yamlOf } from "../index.ts";

const repeating = (steps, until = "true") => `b:\n  repeat: { max: 2, until: ${until}, steps: { ${steps} } }`;
const cron = (text, more = "") => workflow("", `schedule: { cron: "${text}"${more} }`);

describe("a workflow as people save it reads the same as a clean one", () => {
  test.each(
    Object.entries({
      "a byte-order mark and CRLF": `\uFEFF${everyAction.replaceAll("\n", "\r\n")}`,
      "blank lines and trailing space": everyAction.replaceAll("\n", " \t\n\n"),
      "four spaces": everyAction.replace(/^ +/gm, "$&$&"),
      "JSON with tabs": JSON.stringify(parse(everyAction), null, "\t"),
      "fields in snake case": everyAction
        .replace("forEach", "for_each")
        .replace("continueOnError", "continue-on-error"),
    }),
  )("%s", (_how, text) => {
    expect(documentsOf(text)).toEqual(documentsOf(everyAction));
  });

  test.each([
    [
      "if: input.ok",
      ["if: << input.ok >>", 'IF: " <<input.ok>> "', "if: |\n    << input.ok >>", "if: >\n    input.ok"],
    ],
    ["if: true", ["if: True", 'if: "true"']],
    ["needs: [a]", ["needs: a", "needs: [a, a]", "needs:\n  - a"]],
    ["forEach: << input >>", ["forEach: input", "foreach: <<input>>"]],
    ["continueOnError: true", ["continue_on_error: yes", 'continueOnError: "True"']],
    ["timeout: 90s", ["timeout: 1m30s", "Timeout: 1.5 minutes"]],
    ['labels: { a: "1", b: x }', ["labels: { b: x, a: 1 }"]],
    ["agentTags: [eu]", ["agent_tags: eu"]],
  ])("other spellings of %j", (clean, others) => {
    const read = (field) => documentsOf(workflow(`b:\n  call: x\n  ${field}`));
    for (const other of others) expect(read(other), other).toEqual(read(clean));
  });

  test("a check with no message, a cron with wide gaps and a zone in lower case", () => {
    expect(
      documentsOf(workflow("", 'checks: output > 0\nschedule: { cron: "0  9 * * *", timezone: asia/tokyo }')),
    ).toEqual(
      documentsOf(
        workflow("", 'checks: [{ that: output > 0 }]\nschedule: { cron: "0 9 * * *", timeZone: Asia/Tokyo }'),
      ),
    );
  });
});

describe("a mistake in a workflow gets its line, its column and its cause", () => {
  test.each(
    [
      ["b: { value: 1, needs: b }", '5:25: step "b" waits for itself'],
      [
        "b: { value: 1, needs: c }\nc: { value: 1, if: steps.d.output }\nd: { value: 1, needs: [a, b] }",
        '7:29: steps wait for each other in a cycle: "d" -> "b" -> "c" -> "d"',
      ],
      [
        `${repeating("x: { value: 1, needs: c }")}\nc: { value: 1, needs: b }`,
        '7:25: steps wait for each other in a cycle: "c" -> "b" -> "c"',
      ],
      ["clean: { value: 1 }\nb: { value: 1, needs: claen }", '6:25: there is no step "claen"; did you mean "clean"?'],
      [
        "b:\n  value: << steps.other.output >>",
        '6:12: in `steps.other.output`, there is no step "other"; this place has a and b',
      ],
      [
        `${repeating("inner: { value: 1 }")}\nc: { value: 1, needs: inner }`,
        '7:25: step "inner" is inside the repeat "b"; give "b"',
      ],
      [
        "b:\n  value: << steps.a.outputs >>",
        '6:12: in `steps.a.outputs`, steps.a has no "outputs"; did you mean "output"?',
      ],
      [
        repeating("write: { value: 1 }", "previous.wrote.output"),
        '6:30: in `previous.wrote.output`, previous has no "wrote"; did you mean "write"?',
      ],
      ["b:\n  value: << inptu >>", '6:12: in `inptu`, there is no variable "inptu"; did you mean "input"?'],
      ["b:\n  value: << run.name >>", '6:12: in `run.name`, run has no "name"; it has id, caller and labels'],
      [
        "b:\n  value: << item >>",
        '6:12: in `item`, there is no variable "item"; it is known only in a step with "forEach"',
      ],
      ["b: { value: 1, forEach: [1], if: item > 0 }", '5:36: in `item > 0`, there is no variable "item"'],
      ["b:\n  value: << error >>", '6:12: in `error`, there is no variable "error"; it is known only in a "fallback"'],
      ["b:\n  value: << process.env >>", '6:12: in `process.env`, there is no variable "process"'],
      [
        "b:\n  value: << input.page-size >>",
        '6:12: in `input.page-size`, there is no variable "size"; a name with "-" goes in brackets',
      ],
      ["b:\n  value:\n    deep: [1, '<< 1 + >>']", "7:17: the expression `1 +` is wrong: it ends too soon"],
      ["b:\n  value: << input", "6:12: the expression `<< input` is wrong"],
      ["b: { value: 1, if: input.a = 1 }", '5:22: the expression `input.a = 1` is wrong: at "= 1", compare with "=="'],
      ["b: { value: 1, if: '<< input.a >> && true' }", '5:22: if is "<< input.a >> && true"; put all of it inside one'],
      ["b:\n  value: 1\n  if: ! input.done", "7:11: YAML tags are not supported"],
      ["b:\n  value: 1\n  if: 'x' in input", "7:13: text goes on after its closing quote"],
      ["b: { value: << input >> }", "5:16: YAML misreads"],
      ["b:\n  value: << input.a ? 1 : 2 >>", "6:12: YAML misreads"],
      ["b:\n  ask: Refund order #<< input.id >>?", '6:10: YAML takes the rest of this line, from "#", for a comment'],
      ["b: { value: steps.a.output }", '5:15: "steps.a.output" looks like an expression'],
      ["b: { value: '{{ input.id }}' }", '5:15: "{{ input.id }}" looks like an expression'],
      ["b: { value: { '<< input >>': 1 } }", "5:17: a key cannot hold an expression"],
      ["b: { call: '<< input >>' }", '5:14: call is "<< input >>", and cannot be an expression'],
      ["b: { input: 1 }", '5:6: step "b" needs exactly one of call, value, sleep, ask, gather, decide and repeat'],
      ["b: { call: x, sleep: 1s }", '5:6: step "b" needs exactly one of'],
      ["b: { sleep: 1s, input: 1 }", '5:19: "input" goes with "call", "gather" or "decide", and not with "sleep"'],
      ["b: { gather: x, agent: y }", '5:19: "agent" goes with "call", and not with "gather"'],
      ["b: { call: x, fallback: { value: 1, timeout: 1s } }", '5:39: "timeout" goes with'],
      ["b: { call: x, concurrency: 2 }", '5:17: "concurrency" means nothing without "forEach"'],
      ["b: { call: x, timeoutMs: 5 }", '5:17: step "b" has no field "timeoutMs"; did you mean "timeout"?'],
      ["b: { call: x, until: true }", '5:17: "until" belongs under "repeat"'],
      ["b: { repeat: { steps: { c: { value: 1 } }, until: true } }", '5:16: repeat has no "max"'],
      ["b: { ask: { question: Go } }", "5:13: ask is a mapping; give text"],
      [
        "b: { ask: Go, schema: { type: boolean }, timeout: 1h, default: no }",
        "5:66: the default does not fit the question's schema: default must be boolean",
      ],
      ["b: { ask: Go, approvers: [] }", "5:28: approvers is empty"],
      ["b: { decide: x, count: 2, quorum: 3 }", "5:37: quorum is 3; only 2 are asked"],
      [
        "b: { decide: x, arbiter: { capability: y, approvers: z } }",
        '5:45: arbiter has both "capability" and "approvers"',
      ],
      ["b/c: { value: 1 }", '5:3: a step is named "b/c"'],
      ["a: { value: 2 }", '5:3: "a" is also on line 4'],
    ]
      .map(([steps, problem]) => [workflow(steps), problem])
      .concat([
        ["kind: Workflow\nname: w\nsteps:\n  - call: x", "4:3: steps is a list; give each step under its name"],
        [workflow().replace("name: w", "name: reach.w"), '2:7: name is "reach.w"; names under "reach."'],
        [workflow("", "output: << output >>"), '6:9: in `output`, there is no variable "output"'],
        [workflow("", "timeout: 1h"), '6:1: "timeout" is not a field of a Workflow; put it in a Policy'],
        [workflow("", "input: { type: strng }"), "6:8: input is not a usable JSON Schema"],
        [workflow("", "input: { order: string }"), "6:8: input is not a JSON Schema"],
        [cron("* * * *"), '6:19: cron is "* * * *"; give minute, hour'],
        [cron("61 * * * *"), '6:19: cron is "61 * * * *"; Invalid value for minute'],
        [cron("0 0 30 2 *"), '6:19: cron is "0 0 30 2 *"; there is no such day'],
        [workflow("", "schedule:\n  cron: */5 * * * *"), '7:13: YAML misreads a value that begins with "*"'],
        [cron("@daily", ", timeZone: Berlin"), '6:39: timeZone is "Berlin"; did you mean "Europe/Berlin"?'],
        [cron("@daily", ", timeZone: BST"), '6:39: timeZone is "BST"; give an IANA name'],
        [
          cron("@daily", ", input: '<< input >>'"),
          '6:36: in `input`, there is no variable "input"; this place has schedule',
        ],
        [
          `${cron("@daily")}input: { type: object }`,
          "6:1: every scheduled run would be refused, since input must be object",
        ],
        [workflow("", "notice: { topic: a.b* }"), '6:18: the pattern "a.b*" has a misplaced wildcard'],
        [workflow("", "notice: { topic: a, if: data.ok }"), '6:25: in `data.ok`, there is no variable "data"'],
      ]),
  )("%j", (text, problem) => {
    expect(applied(text).problems).toEqual([expect.stringContaining(`f.yaml:${marked(problem)}`)]);
  });

  test("all are reported at once", () => {
    const steps = "b: { call: x, needs: [c, z] }\nc: { sleep: 5, needs: b }\nd: { value: 1, if: 1 + }\ne: { cal: x }";
    const { problems } = applied(workflow(steps, "output: << nope >>\nschedule: { cron: soon }"));
    expect(problems.map((problem) => Number(problem.split(":")[1]))).toEqual([5, 6, 6, 7, 8, 9, 10]);
  });

  test("a capability that nothing offers is a warning, at its step", () => {
    const text = workflow(`${repeating("c: { call: text.claen }")}\nd: { call: w, compensate: { call: text.clean } }`);
    expect(unknownCapabilities(readFiles([{ name: "f", text }]), new Set(["text.clean"]))).toMatchObject([
      { line: 6, column: 56, message: expect.stringContaining('did you mean "text.clean"?') },
    ]);
  });
});

describe("a workflow's size is bounded", () => {
  const chain = (length) =>
    workflow(
      Array.from({ length }, (_, n) => `s${n}: { value: 1, needs: ${n + 1 < length ? `s${n + 1}` : "a"} }`).join("\n"),
    );

  test("steps", () => {
    expect(applied(chain(999)).problems).toEqual([]);
    expect(applied(chain(1000)).problems).toEqual([expect.stringContaining("1001 steps, and the limit is 1000")]);
    const round = applied(chain(999).replace("needs: a", "needs: s0")).problems;
    expect(round).toEqual([expect.stringMatching(/cycle: "s998" -> "s0" -> .{1,100} -> \.\.\. -> "s998"/)]);
  });

  test.each([
    [`b: { value: 1, if: ${"a".repeat(4097)} }`, "4097 characters, and the limit is 4096"],
    [`b: { value: ${"x".repeat(524_287)} }`, "524289 bytes as JSON, and the limit is 524288"],
    [repeating("c: { value: 1 }").replace("2", "1001"), "from 1 to 1000"],
    [`${"b".repeat(65)}: { value: 1 }`, "up to 64 letters"],
  ])("other parts %#", (steps, problem) => {
    expect(applied(workflow(steps)).problems).toEqual([expect.stringContaining(problem)]);
  });
});

describe("any workflow", () => {
  test("is written back in a form that reads as the same one", () => {
    const odd = workflow(
      `"1": { call: x, context: null, labels: { "a b": "<< input >>", __proto__: 1 }, budget: { cost: 1e-9 }, delay: 0 }
"null": { decide: x, arbiter: {}, if: "<< '<<' == input >>" }
__proto__: { value: "a\\nb", forEach: [1, "<< input >>"], if: "true // it's so" }`,
    );
    for (const text of [everyAction, odd]) {
      const documents = documentsOf(text);
      expect(documentsOf(yamlOf(documents[0]))).toEqual(documents);
    }
  });

  test("changes by the lines that were edited, and not by its spelling", () => {
    const over = documentsOf(everyAction);
    const changesTo = (text) => changesBetween(over, documentsOf(text, { over }));
    expect(changesTo(everyAction.replace("needs: find", "Needs: [find]"))).toEqual([]);
    const [{ before, after }] = changesTo(everyAction.replace("max: 3", "max: 4"));
    expect(yamlOf(after)).toBe(yamlOf(before).replace("      max: 3", "      max: 4"));
  });

  test("that is damaged anywhere is refused with a place, or can be written back", () => {
    const junk = fc.string({ unit: fc.constantFrom(..."\n\t :-?,[]{}$&*!|>'\"#.a1é"), maxLength: 4 });
    fc.assert(
      fc.property(fc.nat(everyAction.length), fc.nat(12), junk, (from, cut, inserted) => {
        const { documents, problems } = applied(everyAction.slice(0, from) + inserted + everyAction.slice(from + cut));
        for (const problem of problems) expect(problem).toMatch(/^f\.yaml:[1-9]\d*:[1-9]\d*: \S/);
        if (problems.length === 0) expect(documentsOf(documents.map(yamlOf).join("---\n"))).toEqual(documents);
      }),
      { seed: 7, numRuns: 150 },
    );
  });
});
