import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { applied, documentsOf, everyField, fixedOutput, marked, policy } from "./config.suite.ts";
import { readFiles, yamlOf } from "./index.ts";

const asJson = parseAllDocuments(everyField).map((document) => document.toJS());
const limit = (fields) => `kind: Limit\nname: l\n${fields}\n`;

describe("a file as people save it reads the same as a clean one", () => {
  test.each(
    Object.entries({
      "a byte-order mark": `\uFEFF${everyField}`,
      "files joined with their marks": `\uFEFF${everyField.replace("---\n", "\uFEFF---\n")}`,
      CRLF: everyField.replaceAll("\n", "\r\n"),
      "CR alone": everyField.replaceAll("\n", "\r"),
      "blank lines and trailing space": everyField.replaceAll("\n", " \t\n\n"),
      "no last line end": everyField.trimEnd(),
      "empty documents and comments": `# top\n---\n---\n# none\n---\n${everyField}...\n---\n`,
      "tabs after colons": everyField.replaceAll(": ", ":\t"),
      "four spaces": everyField.replace(/^ +/gm, "$&$&"),
      "JSON, with tabs, a mark and CRLF": `\uFEFF${JSON.stringify(asJson, null, "\t").replaceAll("\n", "\r\n")}`,
      "JSON that names its schema": JSON.stringify(asJson.map((each) => ({ $schema: "config.json", ...each }))),
      "another order": JSON.stringify(
        asJson.map((each) => Object.fromEntries(Object.entries(each).reverse())).reverse(),
      ),
    }),
  )("%s", (_how, text) => {
    expect(documentsOf(text)).toEqual(documentsOf(everyField));
  });

  test.each([
    [
      "rateLimit: 100/s",
      ["rateLimit: 100/sec", "rate_limit: 100 / Second", "Rate-Limit: 100 per second", "ratelimit: 0.1k/1s"],
    ],
    ["rateLimit: 1500000/5min", ["rateLimit: 1.5M/5m", "rateLimit: 1_500_000/300 s"]],
    ["timeout: 5s", ["timeout: 5 s", "timeout: 5000ms", 'Timeout: "5 Seconds"', "timeout: 5\u00a0sec"]],
    ["cache: 90m", ["cache: 1.5h", "cache: 1h30m", "cache: 1 hour 30 min"]],
    ["backoff: 0s", ["backoff: 0"]],
    ["priority: high", ["priority: High", "PRIORITY: HIGH"]],
    ["delivery: exactly_once", ["delivery: exactly-once", "delivery: Exactly Once", "delivery: exactlyOnce"]],
    [
      "maxAttempts: 3",
      ["max_attempts: 3", 'maxAttempts: "3"', "maxAttempts: 3.0", "maxAttempts: { Low: 3, normal: 3, high: 3 }"],
    ],
    ["", ["enforce: {}", "limits: []"]],
  ])("other spellings of %j", (clean, others) => {
    for (const other of others)
      expect(documentsOf(policy(other)).map(yamlOf), other).toEqual([policy(clean).replace(/\n+$/, "\n")]);
  });

  test("documents in a list share anchors", () => {
    const shared = "- &a { kind: policy, capability: a, timeout: 5s }\n- { <<: *a, capability: 1.10 }";
    expect(documentsOf(shared)).toEqual(documentsOf(`${policy("timeout: 5s")}---\n${policy("timeout: 5s", '"1.10"')}`));
  });
});

describe("a mistake gets its line, its column and its cause", () => {
  test.each([
    [policy("priorty: high"), '3:1: this Policy has no field "priorty"; did you mean "priority"?'],
    ["kind: Policy\ncapabilty: a", '2:1: this Policy has no field "capabilty"; did you mean "capability"?'],
    [
      policy("timeoutMs: 5000"),
      '3:1: this Policy has no field "timeoutMs"; did you mean "timeout"? A duration carries',
    ],
    [policy("enforce:\n  rateLimit: 1/s"), '4:3: enforce has no field "rateLimit"; its fields are priority, delivery'],
    [policy("callers: []"), "3:10: callers is empty"],
    [policy("callers: [order-*]"), '3:11: an item of callers "order-*" has a misplaced wildcard'],
    [policy("callers: a, b"), "3:10: callers is one text with a comma; put a list in brackets"],
    [policy("strategy: adaptiv"), '3:11: strategy is "adaptiv"; did you mean "adaptive"?'],
    [policy("strategy: candidate.cpu < 0.5"), '3:11: an expression goes under "filter" or "score"'],
    [policy("strategy: { score: candidate.latency }"), "3:20: in `candidate.latency`, candidate has no"],
    [
      policy("strategy: { filter: candidate.cpu }"),
      "3:21: filter must give true or false, and candidate.cpu is a number",
    ],
    [policy("strategy: { filter: input.big }"), '3:21: in `input.big`, there is no variable "input"'],
    [policy("canary: { version: 2.0, weight: 5% }"), "3:20: version is 2.0; give one version in full"],
    [policy("canary: { version: 2.0.0, weight: 0.1 }"), "3:35: weight is 0.1; give a share from 0% to 100%"],
    [policy("retries: 3"), '3:1: "retries" is not a field; give "maxAttempts"'],
    [policy("maxAttempts: 1\nmax_attempts: 2"), '4:1: "max_attempts" is "maxAttempts", which is also on line 3'],
    [policy() + policy(), '4:1: "kind" is also on line 1; put a line of "---"'],
    ["kind: Policy\ntimeout: 5s", '1:1: this Policy has no "capability"'],
    ["knid: Policy", '1:1: this document has no "kind"; in place of "knid"'],
    [
      "openapi: 3.1.0\npaths: {}",
      '1:1: this is an OpenAPI document; write actions from it with "reach import openapi"',
    ],
    ["kind: Polcy", '1:7: kind is "Polcy"; did you mean "Policy"?'],
    ["kind: Deployment", '1:7: kind is "Deployment"; give Policy, Limit, Workflow, Action or Probe'],
    [
      policy("approval: { if: imput.total > 1 }"),
      '3:17: in `imput.total > 1`, there is no variable "imput"; did you mean "input"?',
    ],
    [policy("approval: { approvers: [] }"), "3:24: approvers is empty; name at least one"],
    [
      policy(marked('approval: { approvers: "<< caller >>" }')),
      marked('3:24: approvers is "<< caller >>", and cannot be an expression'),
    ],
    [policy("approval: { default: approve }"), '3:13: "default" means nothing without "timeout"'],
    [policy("approval:"), "3:10: approval is empty; give fields"],
    [policy("loops: { ask: {}, arbiter: b }"), '3:19: loops has both "ask" and "arbiter"'],
    [policy("loops: { similarity: 90% }"), '3:22: similarity is "90%"; give a number from 0.01 to 1'],
    [policy("budget: { cost: $5 }"), '3:17: cost is "$5"; give a number from 0.000000001'],
    [policy("budget: {}"), "3:9: budget needs at least one of tokens, cost and tasks"],
    ["hello", '1:1: this document is "hello"'],
    [`${policy()}\`\`\``, "4:1: this line is a Markdown fence"],
    [policy("", "llm.*"), '2:13: capability is "llm.*"; patterns are not supported'],
    [policy("", "“a”"), '2:13: capability is "“a”"; use straight quotes'],
    [policy("", "a\u200b"), '2:13: capability is "a\u200b"; remove the space or invisible character'],
    [policy("", "[a, b]"), "2:13: capability is a list; give one name"],
    [policy("priority: hihg"), '3:11: priority is "hihg"; did you mean "high"?'],
    [policy("timeout: 5000"), "3:10: timeout is 5000; add its unit"],
    [policy("timeout:"), "3:9: timeout is empty"],
    [policy("timeout: 0s"), '3:10: timeout is "0s"; give from 1ms to 3650d'],
    [policy("cache: 1M"), '3:8: cache is "1M"; give a number and a unit'],
    [policy("maxAttempts: 101"), "3:14: maxAttempts is 101; give a whole number from 1 to 100"],
    [policy("queueLimit: 1.000"), "3:13: queueLimit is 1.000; give a whole number"],
    [policy("queueLimit: 1,000"), '3:13: queueLimit is "1,000"; give a whole number'],
    [policy("rateLimit: 100"), "3:12: rateLimit is 100; add its period"],
    [policy("rateLimit: 0/s"), '3:12: rateLimit is "0/s"; give a whole number from 1'],
    [policy("rateLimit: 1/0s"), '3:12: rateLimit is "1/0s"; give a period from 1ms'],
    [limit("tokens: 200.000/min"), '3:9: tokens is "200.000/min"; give a whole number in digits alone'],
    [limit("cost: 2,50/h"), '3:7: cost is "2,50/h"; write the amount with no separators'],
    [limit("cost: $5/d"), '3:7: cost is "$5/d"; leave the currency out'],
    [limit(""), "1:1: this Limit needs at least one of requests, tokens and cost"],
    [policy("breaker: true"), "3:10: breaker is true; give fields"],
    [
      policy("breaker: { fallback: { capability: b, output: 1 } }"),
      "3:22: fallback needs exactly one of capability and output",
    ],
    [fixedOutput("{ zip: 007 }"), "5:20: a number in output is 007"],
    [fixedOutput("[NaN]"), "5:14: a number in output is NaN"],
    [fixedOutput("{a:1}"), "5:14: a value is missing in output"],
    [fixedOutput('{ "a": 1 // one\n      }'), "5:20: JSON has no comments"],
    [fixedOutput("!secret x"), "5:13: YAML tags are not supported"],
    [fixedOutput("&a [*a]"), '5:17: "*a" is an alias, and there is no anchor'],
    [policy("enforce:\r\n\tpriority: low"), "4:1: this line is indented with a tab"],
    [policy("\u00a0\u00a0priority: low"), '3:1: "\u00a0\u00a0priority" holds the invisible character U+00A0'],
    [policy("timeout:5s"), '3:1: a space is missing after ":"'],
    [policy("timeout：5s"), '3:1: "timeout：5s" is not a field'],
    [policy("  timeout: 5s"), "2:13: this value runs on into a field; check the next line's indentation"],
    ['{"kind":"Policy","capability":"a"}\n{"kind":"Policy"}', "2:1: a second document begins here"],
    ['{"kind":"Policy"\n"capability":"a"}', "2:1: this is not valid YAML or JSON: Missing ,"],
    [
      Buffer.from(policy(), "utf16le").toString(),
      "1:1: the file holds NUL characters, as UTF-16 does; save it as UTF-8",
    ],
  ])("%j", (text, problem) => {
    expect(applied(text).problems).toEqual([expect.stringContaining(`f.yaml:${problem}`)]);
  });

  test("all are reported at once, in the order of the files and their lines", () => {
    const { problems } = applied({
      "z.yaml": `${policy("limits: [none]\ncache: 5\nfoo: 1")}---\n${policy("priority: 1", "b")}`,
      "a.yaml": policy(),
    });
    const places = problems.map((problem) => problem.split(": ")[0]);
    expect(places).toEqual(["z.yaml:3:10", "z.yaml:4:8", "z.yaml:5:1", "z.yaml:9:11", "a.yaml:1:1"]);
    expect(problems.at(-1)).toContain('Policy "a" is also at z.yaml:1:1');
  });
});

describe("size is bounded", () => {
  test("aliases that would stand for gigabytes", () => {
    const levels = Array.from({ length: 12 }, (_, n) => `&a${n + 1} [${Array(9).fill(`*a${n}`)}]`);
    expect(applied(fixedOutput(`[&a0 x, ${levels}]`)).problems).toEqual([
      expect.stringContaining("aliases stand for more"),
    ]);
  });

  test("nesting, and a fixed output", () => {
    const nested = (depth) => applied(fixedOutput("[".repeat(depth) + "]".repeat(depth))).problems;
    expect(nested(128)).toEqual([]);
    for (const depth of [129, 200, 5000])
      expect(nested(depth)).toEqual([expect.stringContaining("limit of 128 levels")]);
    expect(applied(fixedOutput("x".repeat(524_287))).problems).toEqual([expect.stringContaining("is 524289 bytes")]);
  });

  test("text, tokens and files", () => {
    expect(() => applied("#".repeat(1024 * 1024 + 1))).toThrow("there are 1048577 bytes in 1 file");
    expect(() => applied("\n".repeat(250_001))).toThrow('with "f.yaml" the files pass 250000 words');
    expect(() => readFiles(Array(1001).fill({ name: "f", text: "" }))).toThrow("in 1001 files");
  });
});

describe("any document", () => {
  const seeded = { seed: 7, numRuns: 300 };

  test("is written back in a form that reads as the same one", () => {
    expect(documentsOf(everyField).map(yamlOf).join("---\n")).toBe(everyField);
    const odd = fc.constantFrom("null", "True", "1e3", "~", "a: b", "#", "<<", "é", "[a]", "a, b", "-");
    const name = fc.oneof(
      odd,
      fc.string({ unit: "grapheme", minLength: 1, maxLength: 8 }).map((text) => `a${text.replaceAll("*", "")}z`),
    );
    const count = fc.integer({ min: 1, max: 1e9 });
    fc.assert(
      fc.property(name, fc.jsonValue({ stringUnit: "binary" }), count, count, (capability, output, amount, ms) => {
        const given = [
          { kind: "Limit", name: capability, cost: `${(amount / 1e6).toFixed(6)}/${ms}ms` },
          { kind: "Policy", capability, limits: [capability], cache: `${ms}ms`, breaker: { fallback: { output } } },
        ];
        const documents = documentsOf(JSON.stringify(given));
        expect(JSON.parse(documents[1].spec.breaker.fallback.output)).toEqual(JSON.parse(JSON.stringify(output)));
        expect(documentsOf(documents.map(yamlOf).join("---\n"))).toEqual(documents);
      }),
      seeded,
    );
  });

  test("that is damaged anywhere is read or refused with a place, and never throws", () => {
    const junk = fc.string({ unit: fc.constantFrom(..."\n\t :-?,[]{}&*!|>'\"%#<a1"), maxLength: 4 });
    fc.assert(
      fc.property(fc.nat(everyField.length), fc.nat(12), junk, (from, cut, inserted) => {
        const { problems } = applied(everyField.slice(0, from) + inserted + everyField.slice(from + cut));
        for (const problem of problems) expect(problem).toMatch(/^f\.yaml:[1-9]\d*:[1-9]\d*: \S/);
      }),
      seeded,
    );
  });
});
