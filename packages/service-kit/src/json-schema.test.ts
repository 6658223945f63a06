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
