import { compileSchema } from "@agent-reach/protocol";
import fc from "fast-check";
import { expect, test } from "vitest";
import { spelledCapability, toolName } from "./name.ts";
import { inputFrom, signatureOf } from "./signature.ts";
// Python's tests read it too.
import vectors from "./vectors.json" with { type: "json" };

const signature = (inputSchema, more = {}) =>
  signatureOf({
    name: "a.b",
    version: "1.0.0",
    description: "",
    examples: [],
    idempotent: false,
    inputSchema,
    ...more,
  });

test.each(vectors.signatures)("the signature of %j is that of every SDK", (capability, expected) => {
  expect(signature(undefined, capability)).toEqual({ name: "a__b", ...expected });
});

test.each(vectors.names)("the tool of %s is %s", (capability, name) => {
  expect(toolName(capability)).toBe(name);
});

test("names fit every model API, and no two capabilities share one", () => {
  const close = fc.string({
    unit: fc.constantFrom("a", "B", "1", ".", "_", "-", " ", "é"),
    minLength: 1,
    maxLength: 6,
  });
  const long = close.map((tail) => "a.".repeat(20) + tail);
  const names = fc.sample(fc.oneof(close, long, fc.string({ unit: "grapheme", minLength: 1, maxLength: 80 })), {
    seed: 7,
    numRuns: 6000,
  });
  // A capability may also be named as another's tool is.
  const capabilities = [...new Set([...names, ...names.map(toolName)])];
  expect(new Set(capabilities.map(toolName)).size).toBe(capabilities.length);
  expect(capabilities.map(toolName).filter((name) => !/^[A-Za-z][\w-]{0,63}$/.test(name))).toEqual([]);
  expect(capabilities.filter((name) => (spelledCapability(toolName(name)) ?? name) !== name)).toEqual([]);
});

test("an object's schema is the parameters, and with none any object will do", () => {
  const schema = { type: "object", properties: { a: { type: "string" } }, required: ["a"] };
  expect(signature(schema)).toMatchObject({ parameters: schema, wrapped: false });
  expect(signature({ type: "object" }).parameters).toEqual({ type: "object", properties: {} });
  expect(signature(undefined, { examples: ["in words", { a: 1 }] })).toEqual({
    name: "a__b",
    description: 'Calls the capability "a.b".\nExample arguments: {"a":1}',
    parameters: { type: "object", properties: {}, additionalProperties: true },
    wrapped: false,
  });
});

const tree = { type: "array", items: { anyOf: [{ $ref: "#" }, { $ref: "#/$defs/leaf" }] } };
const $defs = { leaf: { type: "object", properties: { default: { $ref: "#" }, is: { const: { $ref: "#" } } } } };

test.each([
  [{ type: "string" }, "a", 1],
  [{ type: ["object", "null"] }, null, 1],
  [{ type: "object", oneOf: [{ required: ["a"] }, { required: ["b"] }] }, { a: 1 }, {}],
  [{ ...tree, $defs }, [[{ default: [], is: { $ref: "#" } }]], [[{ default: { input: [] } }]]],
  [{ $id: "urn:example:tree", ...tree, $defs }, [[{ default: [] }]], [[1]]],
  [{ $schema: "http://json-schema.org/draft-07/schema#", type: "array", items: [{ type: "number" }] }, [1], ["a"]],
])("%j becomes the parameter input, and means what it did", (schema, good, bad) => {
  const wrapped = signature(schema);
  const check = compileSchema("it", JSON.stringify(wrapped.parameters));
  expect(check({ input: good }, "it")).toBeUndefined();
  expect(check({ input: bad }, "it")).toBeDefined();
  expect(inputFrom(wrapped, JSON.stringify({ input: good }))).toEqual(good);
  expect(() => inputFrom(wrapped, {})).toThrow('lack "input"');
});

test("arguments come as an object or as text, which keeps its digits", () => {
  const open = signature(undefined);
  expect([undefined, { a: 1 }].map((args) => inputFrom(open, args))).toEqual([{}, { a: 1 }]);
  expect(["", '{"id":9007199254740993}'].map((args) => inputFrom(open, args).text)).toEqual([
    "{}",
    '{"id":9007199254740993}',
  ]);
  expect(() => inputFrom(open, '{"a":')).toThrow("are not JSON");
  expect(() => inputFrom(open, "[1]")).toThrow("are not an object");
});
