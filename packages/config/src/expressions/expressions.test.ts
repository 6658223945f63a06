import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { remembered } from "./cache.ts";
import { evaluate, fromJson, holds, render, renderText, toJson } from "./index.ts";

const input = fromJson(`{
  "n": 7, "price": 19.99, "one": 1.0, "id": 9007199254740993, "huge": 18446744073709551617, "none": null,
  "name": "Zoë", "tags": ["a", "b"], "items": [{"n": 1}, {"n": 2.5}, {}], "at": "2030-01-31T09:00:00Z",
  "odd": {"constructor": 1, "__proto__": {"x": 2}, "toJSON": 3, "my-key": 4}, "trap": "\${{ input.n }}"
}`);
const json = (expression, scope = { input }) => toJson(evaluate(expression, scope)).text;
const rendered = (template, scope = { input }) => toJson(render(JSON.stringify(template), scope)).text;
const failure = (run) => {
  try {
    run();
  } catch ({ reason, message }) {
    return `${reason}: ${message}`;
  }
};

describe("JSON", () => {
  test.each(["9007199254740993", "9007199254740992", "-18446744073709551617", "1.0", "1e3", "-0", "0.10", "1e999"])(
    "%s keeps its digits through a template",
    (digits) => {
      const text = `{"a":[${digits},"${digits}\\\\",{"\\"1.0":${digits}}],"b":2}`;
      expect(rendered("${{ input }}", { input: fromJson(text) })).toBe(text);
      expect(toJson(render(`[${digits},"\${{ n }}","n=\${{ n }}"]`, { n: fromJson(digits) })).text).toBe(
        `[${digits},${digits},"n=${digits}"]`,
      );
    },
  );

  test("any JSON text is written back as it was read", () => {
    const roundTrip = (value) => toJson(fromJson(JSON.stringify(value))).text === JSON.stringify(value);
    fc.assert(fc.property(fc.jsonValue({ stringUnit: "binary" }), roundTrip), { seed: 1, numRuns: 300 });
  });

  test("attachments move with the values that hold them", () => {
    const [file, bytes] = [new File(["abc"], "a.txt"), new Uint8Array(2)];
    const scope = {
      input: fromJson('{"a/b":null,"list":[null]}', [
        { pointer: "/a~1b", value: file },
        { pointer: "/list/0", value: bytes },
      ]),
    };
    const { text, attachments } = toJson(render('{"~":"${{ input.list + [input[\'a/b\']] }}"}', scope));
    expect([text, attachments.map(({ pointer }) => pointer)]).toEqual(['{"~":[null,null]}', ["/~0/0", "/~0/1"]]);
    expect(attachments[0].value).toBe(bytes);
    expect(attachments[1].value).toBe(file);
    expect(json("[size(input['a/b']), has(input['a/b'].name)]", scope)).toBe("[3,false]");
    expect(failure(() => rendered("see ${{ input.list }}", scope))).toContain("an attachment cannot be put into text");
    expect(failure(() => fromJson("{}", [{ pointer: "/__proto__/__proto__", value: file }]))).toContain("no place");
  });

  test("writing stops at the limit, and not before", () => {
    expect(toJson({ a: [1, "b"] }, "it", 13).text).toHaveLength(13);
    expect(failure(() => toJson({ a: [1, "b"] }, "it", 12))).toMatch(/^TOO_LARGE: it is over the limit of 12 bytes/);
    let doubled = ["x".repeat(100)];
    for (let level = 0; level < 60; level++) doubled = [doubled, doubled];
    expect(failure(() => toJson(doubled, "it", 100_000))).toMatch(/^TOO_LARGE/);
  });

  test("a large part that a value holds many times is gone through once, unless it has attachments or lies deeper", () => {
    let reads = 0;
    const long = "x".repeat(300);
    const part = Object.defineProperty({}, "text", { enumerable: true, get: () => ++reads && long });
    const readsOf = (value) => {
      reads = 0;
      toJson(value);
      return reads;
    };
    expect(readsOf(Array(100).fill(part))).toBe(readsOf([part]));
    expect(toJson([part, part]).text).toBe(JSON.stringify([part, part]));
    const filed = [long, new Uint8Array(1)];
    expect(toJson([filed, filed]).attachments.map(({ pointer }) => pointer)).toEqual(["/0/1", "/1/1"]);
    const nested = (value, levels) => (levels === 0 ? value : nested([value], levels - 1));
    const deep = nested(long, 100);
    expect(failure(() => toJson([deep, nested(deep, 100)]))).toContain("nests deeper");
    expect(failure(() => json("[deep, duration('1s')]", { deep: nested(deep, 100) }))).toMatch(
      /^INVALID.*nests deeper/,
    );
  });
});

test.each([
  ["input.n + 1", "8"],
  ["input.n / 2", "3.5"],
  ["[int(input.n / 2), input.n % 2, -input.n, 6 / 3]", "[3,1,-7,2]"],
  ["round(input.price * 1.2, 2)", "23.99"],
  ["[round(1.005, 2), round(-2.5), round(input.id)]", "[1.01,-3,9007199254740993]"],
  ["size(input.tags) * 1.5", "3"],
  ["[input.one == 1, input.one in [1, 2], input.price > 19, input.tags[input.one]]", '[true,true,true,"b"]'],
  ["[input.id + 2, input.huge - 1, input.id * 3 / 3]", "[9007199254740995,18446744073709551616,9007199254740993]"],
  [
    "[input.id == 9007199254740992, input.id == 9007199254740993, 9007199254740991 + 2]",
    "[false,true,9007199254740993]",
  ],
  ["[1.0, string(input.one), int('18446744073709551617'), double('2.5')]", '[1.0,"1.0",18446744073709551617,2.5]'],
  ["[input.none == null, input.n == '7', input.items == input.items, {'a': 1} == {'b': 1}]", "[true,false,true,false]"],
  ["input.n > 5 ? 'big' : null", '"big"'],
  ["input.items.filter(i, has(i.n)).map(i, i.n).sum()", "3.5"],
  ["input.items.map(i, has(i.n), {'twice': i.n * 2})", '[{"twice":2},{"twice":5}]'],
  [
    "[input.items.exists(i, i.n > 2), input.items.all(i, i.n > 2), input.tags.exists_one(t, t == 'a')]",
    "[true,false,true]",
  ],
  ["input.missing > 1 || true", "true"],
  ["[has(input.none), has(input.none.x), has(input.a.b.c), has(input.odd['my-key'])]", "[true,false,false,true]"],
  ["[input.?a.b.orValue(1), input.none.orValue(2), input.?n.orValue(1 / 0), input.tags[?5]]", "[1,2,7,null]"],
  ["cel.bind(x, input.n * 2, x + x)", "28"],
  ["input.name.upperAscii().replace('O', '$&') + string(size(input.name))", '"Z$&Ë3"'],
  ["['a,b'.split(','), [1]].flatten().slice(1, 9).join('-')", '"b-1"'],
  ["[type(input.name) == string, type(input.n) == int, type(input.none) == null_type]", "[true,true,true]"],
  ["{'due': timestamp(input.at) + duration('36h')}", '{"due":"2030-02-01T21:00:00Z"}'],
  ["[timestamp(input.at).getHours('Asia/Tokyo'), timestamp(input.at) > timestamp(0)]", "[18,true]"],
  ["[input.odd.constructor, input.odd.__proto__.x, size(input.odd), 'toString' in input]", "[1,2,4,false]"],
  ["{'__proto__': {'a': 1}, 'constructor': 2}", '{"__proto__":{"a":1},"constructor":2}'],
  [
    "['0123456789abcdef01'.matches('^[0-9a-f]{18}$'), 'aaa'.matches('^a{1,2}$'), 'aaa'.matches('^a{2,}$')]",
    "[true,false,true]",
  ],
])("%s gives %s", (expression, expected) => {
  expect(json(expression)).toBe(expected);
});

test.each([
  ["input.name > 100", 'failed where input.name is "Zoë": ">" compares two numbers'],
  ["input.items[2].n == 1", 'failed where input.items[2] is {}: there is no field "n"'],
  ["input.tags[2] == 1", 'failed where input.tags is ["a","b"]: there is no item 2'],
  ["input.none.x", 'failed where input.none is null: there is no field "x"'],
  ["input.n", "a condition must be true or false, and it gives 7"],
  ["input.name && true", 'failed where input.name is "Zoë": a condition must be true or false'],
  ["1 / (input.n - 7) > 0", "failed where input.n - 7 is 0: it divides by zero"],
  ["input.n.startsWith('a')", "failed where input.n is 7: startsWith() is only there as string.startsWith(string)"],
  ["1e308 * input.n > 0", "the result is too large"],
  ["timestamp('2030-01-31T09:00:00.000') > timestamp(0)", "timestamp() takes text such as"],
  ["timestamp(0).getHours(input.name) > 0", "Invalid time zone"],
  ["input.constructor", 'there is no field "constructor"'],
  ["input.tags.length", 'there is no field "length"; for its length, write .size()'],
  ["input.one.text", 'there is no field "text"'],
  ["process.env", 'there is no variable "process"'],
  ["toString", 'there is no variable "toString"'],
  ["now() > 1", "expressions have no clock"],
  ["input.name.matches('(a)\\\\1')", "must run in linear time"],
  ["input.name.matches('(?i)z')", "cannot set flags"],
  ["input.name.matches('a{99999}')", "lower its counts"],
])("%s fails, and says why", (expression, why) => {
  const message = failure(() => holds(expression, { input }));
  expect(message).toContain(`INVALID_ARGUMENT: the expression \`${expression}\``);
  expect(message).toContain(why);
});

test.each([
  ["steps.a.output.x", `steps.a.output is null: step "a" was skipped, so it has no output; test steps.a.state ==`],
  ["size(steps.b-c.output)", 'step "b-c" failed, so it has no output'],
  ["previous.a.output.map(x, x)", "was skipped, so it has no output; test previous.a.state"],
  ["steps.d.output.x", 'steps.d.output is null: there is no field "x"'],
  ["steps.a.error.x", 'steps.a.error is null: there is no field "x"'],
])("%s says whether the step gave no output", (expression, why) => {
  const ended = (state) => ({ state, output: null, error: null });
  const steps = { a: ended("skipped"), "b-c": ended("failed"), d: ended("succeeded") };
  expect(failure(() => evaluate(expression, { steps, previous: steps }))).toContain(why);
});

describe("the cost limit", () => {
  const scope = { list: Array.from({ length: 10_000 }, (_, n) => n), text: "a".repeat(100_000) };
  const doubling = (start, twice) =>
    `cel.bind(x, ${start}, ${`cel.bind(x, ${twice}, `.repeat(28)}x == x${")".repeat(29)}`;

  test.each([
    ["nested comprehensions", "list.map(a, list.map(b, a))"],
    ["one that an `||` would pass over", "list.all(a, list.all(b, true)) || true"],
    ["faults that are passed over", "list.exists(a, list.exists(b, b.x))"],
    ["a search in a list for each item", "list.filter(a, -1 in list)"],
    ["a string that doubles", doubling("'ab'", "x + x")],
    ["a list that doubles", doubling("[1]", "x + x")],
    ["a tree that doubles", doubling("[1]", "[x, x]")],
    ["a join", "list.join(text)"],
    ["a replacement", "text.replace('a', text)"],
    ["a search in a text", "text.lastIndexOf(text.substring(50000) + 'b')"],
    ["a shared value as text", "string(list.map(a, text))"],
    ["a pattern for each item", "list.map(a, text.matches('a*b'))"],
  ])("stops %s", (_, expression) => {
    expect(failure(() => evaluate(expression, scope))).toMatch(/^TOO_LARGE: the expression .* passed the cost limit/);
  });

  test("lets honest work through, and a pattern that would backtrack", () => {
    expect(evaluate("list.filter(n, n % 2 == 0).map(n, {'n': n, 'id': 'x' + string(n)}).size()", scope)).toBe(5000);
    expect(holds("(text + '!').matches('^(a+)+$')", scope)).toBe(false);
  });

  test("counts nothing for what is only handed on or never named", () => {
    const large = { list: new Array(3_000_000).fill(0) };
    Object.defineProperty(large, "other", { enumerable: true, get: () => expect.unreachable() });
    expect(render('{"all":"${{ list }}"}', large).all).toBe(large.list);
  });
});

describe("a template", () => {
  test.each([
    [{ n: "${{ input.n }}", list: ["${{input.tags}}\n", 1] }, '{"n":7,"list":[["a","b"],1]}'],
    ["${{ input.name }}: ${{ input.tags }}, ${{ input.none }}", JSON.stringify('Zoë: ["a","b"], null')],
    ["${{ input.n }}${{ input.n }}", '"77"'],
    ["${{ {'a': {'b': '}}'}} }}", '{"a":{"b":"}}"}}'],
    ["${{ '${{' }} x }} $5 {{ y }}", '"${{ x }} $5 {{ y }}"'],
    [["${{ input.trap }}", "(${{ input.trap }})"], '["${{ input.n }}","(${{ input.n }})"]'],
    [JSON.parse('{"__proto__":{"n":"${{ input.n }}"}}'), '{"__proto__":{"n":7}}'],
  ])("%j gives %s", (template, expected) => {
    expect(rendered(template)).toBe(expected);
  });

  test("gives text where text is needed", () => {
    expect([renderText('"${{ input.id }}"', { input }), renderText('"a"', {})]).toEqual(["9007199254740993", "a"]);
  });
});

test("a text is compiled once, until a megabyte of others has come after it", () => {
  const compiled = [];
  const compile = remembered((text) => compiled.push(text[0]));
  for (const text of ["a", "a", "b".repeat(600_000), "a", "c".repeat(600_000), "a"]) compile(text);
  expect(compiled).toEqual(["a", "b", "c", "a"]);
});

test("a name in any script may follow a dot, and text that looks like one stays as it is", () => {
  const scope = { input: { größe: 2, steps: { a: 3 }, b: 1 }, b: 1 };
  const expression = `[input.größe, input.?名前.orValue(0), input.steps.a-b, 'steps.a-b .é', "\\".é"] // it's .é`;
  expect(evaluate(expression, scope)).toEqual([2, 0, 2, "steps.a-b .é", '".é']);
});
