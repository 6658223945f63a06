import { expect, test } from "vitest";
import { Folding } from "./folding.ts";
import { marksInSchema } from "./marks.ts";
import { redact } from "./redact.ts";

const hidden = { type: "string", "x-sensitive": true };
const x = "[redacted]";

test.each([
  ["a list", { items: { properties: { a: hidden } } }, [{ a: 1, b: 2 }], [{ a: x, b: 2 }]],
  ["a tuple", { prefixItems: [{}, { format: "password" }] }, [1, 2], [1, x]],
  ["a choice", { anyOf: [{ properties: { a: hidden } }, { type: "null" }] }, { a: { b: 1 } }, { a: x }],
  ["a map", { additionalProperties: { writeOnly: true } }, { a: 1 }, { a: x }],
  [
    "a reference",
    { properties: { a: { $ref: "#/$defs/a%20b" } }, $defs: { "a b": hidden } },
    { a: 1, b: 2 },
    { a: x, b: 2 },
  ],
  ["an anchor", { properties: { a: { $ref: "#s" } }, $defs: { s: { $anchor: "s", ...hidden } } }, { a: 1 }, { a: x }],
  [
    "recursion",
    { properties: { a: hidden, n: { $ref: "#" } } },
    { n: { n: { a: 1, b: 2 } } },
    { n: { n: { a: x, b: 2 } } },
  ],
  ["the root", hidden, "word", x],
  [
    "a definition of an embedded schema, whose name the root has too",
    { $defs: { pin: {} }, properties: { card: { $id: "card", $defs: { pin: hidden }, $ref: "#/$defs/pin" } } },
    { card: "word", b: 2 },
    { card: x, b: 2 },
  ],
  [
    "nothing, for a field named as a marker",
    { properties: { writeOnly: { const: true } } },
    { writeOnly: 1 },
    { writeOnly: 1 },
  ],
])("a mark is found in %s", (_, schema, input, shown) => {
  const marks = marksInSchema(JSON.stringify(schema));
  expect(JSON.parse(redact({ input: JSON.stringify(input) }, marks, []).input)).toEqual(shown);
});

test("a schema whose references double at each level gives few marks, which still hide the field", () => {
  const $defs = { 0: { properties: { pin: hidden } } };
  for (let level = 1; level <= 60; level++) {
    const below = { $ref: `#/$defs/${level - 1}` };
    $defs[level] = { properties: { l: below, r: below } };
  }
  const marks = marksInSchema(JSON.stringify({ $defs, $ref: "#/$defs/60" }));
  expect(marks.length).toBeLessThanOrEqual(64);
  const input = `${'{"l":'.repeat(60)}{"pin":1}${"}".repeat(60)}`;
  expect(redact({ input }, marks, []).input).toBe(input.replace("1", `"${x}"`));
});

test("what is not marked keeps its digits, and a key that comes twice or escaped hides no value", () => {
  const input = '{"n":18446744073709551617,"f":1.0,"pin":"first","p\\u0069n":4711,"__proto__":{"echo":4711}}';
  expect(redact({ input, output: '{"4711":"pin 4711"}', message: "not 4711" }, [["pin"]], [])).toEqual({
    input: `{"n":18446744073709551617,"f":1.0,"pin":"${x}","__proto__":{"echo":"${x}"}}`,
    output: `{"${x}":"pin ${x}"}`,
    message: `not ${x}`,
  });
});

test("where a marked value is too long to look for, the reply is withheld", () => {
  const call = { input: JSON.stringify({ key: "k".repeat(20_000), id: 1 }), output: '{"a":"b"}', message: "bad" };
  expect(redact(call, [["key"]], [])).toEqual({ input: `{"key":"${x}","id":1}`, output: `{"a":"${x}"}`, message: x });
});

test("a flood from made-up namespaces and addresses takes few lines, whose counts add up", () => {
  const folding = new Folding({ client: 20, namespace: 50, total: 200 });
  const counts = new Set();
  let whole = 0;
  for (let at = 0; at < 20_000; at++) {
    const stranger = { namespace: `n${at}`, address: `a${at}`, identity: "", tokenId: "" };
    const happening = { ...stranger, kind: "refusal", outcome: "refused", act: "Call" };
    if (folding.hasRoomFor(happening)) whole++;
    else counts.add(folding.count(happening, at));
  }
  expect([whole, counts.size]).toEqual([200, 121]);
  expect([...counts].reduce((sum, { line }) => sum + Number(line.count), whole)).toBe(20_000);
});
