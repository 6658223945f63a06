import { expect, test } from "vitest";
import { compileSchema } from "./json-schema.ts";

const problem = (schema, value) => compileSchema("the schema", JSON.stringify(schema))(value, "input");
const object = (properties, rest = {}) => ({ type: "object", properties, ...rest });

test("a problem names its field", () => {
  const order = object({
    items: { type: "array", items: object({ "a/b": { type: "integer" } }, { required: ["数量"] }) },
  });
  expect(problem(order, { items: [{ 数量: 1 }] })).toBeUndefined();
  expect(problem(order, { items: [{ 数量: 1 }, {}] })).toBe("input.items[1].数量 is required");
  expect(problem(order, { items: [{ 数量: 1, "a/b": "x" }] })).toBe('input.items[0]["a/b"] must be integer');
  expect(problem(object({}, { additionalProperties: false }), { txet: 1 })).toBe("input.txet is not allowed");
  expect(problem({ enum: ["a", "b"] }, "c")).toBe('input must be one of ["a","b"]');
});

test("draft-07, formats, unknown keywords and a shared $id all work", () => {
  const pair = { $schema: "http://json-schema.org/draft-07/schema#", items: [{ type: "string", format: "email" }] };
  expect(problem(pair, ["nobody"])).toBe('input[0] must match format "email"');
  expect(problem({ $id: "urn:x:a", "x-own": 1, type: "string" }, "a")).toBeUndefined();
  expect(problem({ $id: "urn:x:a", type: "number" }, "a")).toBe("input must be number");
});

test("what is not a schema is refused", () => {
  for (const json of ["{", '{"type":"text"}', '{"$ref":"other.json"}']) {
    expect(() => compileSchema("the schema", json)).toThrow("the schema is not a usable JSON Schema");
  }
});

test("a schema cannot harm another, whatever its $id", () => {
  expect(problem({ $id: "https://json-schema.org/draft/2020-12/schema", type: "object" }, {})).toBeUndefined();
  expect(problem({ type: "string" }, 1)).toBe("input must be string");
});

test("each dialect is known by any spelling, and another is refused by name", () => {
  for (const $schema of ["https://json-schema.org/draft-07/schema", "https://json-schema.org/draft/2019-09/schema"]) {
    expect(problem({ $schema, items: [{ type: "string" }] }, [1])).toBe("input[0] must be string");
  }
  expect(() => problem({ $schema: "http://json-schema.org/draft-04/schema#" }, 1)).toThrow("use draft 2020-12");
});

test("patterns count characters, take other languages' escapes, and do not backtrack for ever", () => {
  expect(problem({ pattern: "^.{2}$" }, "😀译")).toBeUndefined();
  expect(problem({ pattern: "^\\p{Script=Han}+$" }, "翻译")).toBeUndefined();
  expect(problem({ pattern: "^[a-z\\-\\_]+$" }, "a-_")).toBeUndefined();
  // By backtracking, this would outlast the universe.
  expect(problem({ pattern: "^(\\w+\\s?)*$" }, `${"a".repeat(200)}😀`)).toContain("must match pattern");
});

test("a schema that refers to itself without end gives a problem, and does not throw", () => {
  const loop = { $defs: { a: { anyOf: [{ type: "string" }, { $ref: "#/$defs/a" }] } }, $ref: "#/$defs/a" };
  expect(problem(loop, 5)).toContain("cannot be checked");
});

test("references that multiply are cut short, and a large value may use many", () => {
  const twice = (n) => (n < 59 ? { anyOf: Array(2).fill({ $ref: `#/$defs/${n + 1}` }) } : false);
  const $defs = { ...Array.from({ length: 60 }, (_, n) => twice(n)) };
  expect(problem({ $defs, $ref: "#/$defs/0" }, 1)).toContain("passes the limit of 100100 uses of $ref");
  expect(problem({ items: { $ref: "#" } }, Array(150_000).fill([]))).toBeUndefined();
});

test("a check that runs under a timer gives the same answers", () => {
  const schema = { uniqueItems: true, items: { pattern: "^(?!-)(\\p{L})+\\d*$" } };
  const words = Array.from({ length: 300 }, (_, n) => `é${n}`);
  expect(problem(schema, words)).toBeUndefined();
  expect(problem(schema, [...words, "é0"])).toContain("must NOT have duplicate items");
  expect(problem(schema, ["-"])).toContain("input[0] must match pattern");
});

test("a pattern that backtracks without a repeated group is cut short too", () => {
  expect(problem({ pattern: `^(?!-)${"a*".repeat(12)}$` }, `${"a".repeat(200)}!`)).toContain("the limit of 1000 ms");
});
