import { describe, expect, test } from "vitest";
import { bodySchema, fileOf, imported, jsonBody, ref } from "../documents.suite.ts";
import { importActions } from "../import.ts";

const schemas = {
  Id: { type: "integer", readOnly: true },
  Named: { type: "object", required: ["name"], properties: { name: { type: "string" } } },
  Stored: { properties: { id: ref("Id") } },
  Tree: { type: "object", properties: { size: { type: "integer" }, children: { type: "array", items: ref("Tree") } } },
  Pet: { required: ["kind"], oneOf: [ref("Cat"), ref("Dog")] },
  Cat: { allOf: [ref("Pet"), { required: ["lives"] }] },
  Dog: { allOf: [ref("Pet"), { required: ["breed"] }] },
  "a/b c": { type: "boolean" },
};

test.each([
  ["nullable", { type: "string", nullable: true }, ["a", null], [1]],
  ["nullable with an enum", { type: "string", enum: ["a"], nullable: true }, ["a", null], ["b"]],
  ["nullable round a reference", { nullable: true, allOf: [ref("Named")] }, [null, { name: "a" }], [{}]],
  ["nullable beside a reference", { nullable: true, ...ref("Named") }, [null], [{}]],
  ["nullable alternatives", { nullable: true, oneOf: [{ type: "string" }, ref("Named")] }, [null, "a"], [1]],
  [
    "a boolean exclusiveMinimum",
    { minimum: 0, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: false },
    [5],
    [0, 6],
  ],
  ["a numeric exclusiveMinimum", { exclusiveMinimum: 0, maximum: "5" }, [1], [0, 6]],
  ["readOnly", { required: ["id", "a"], properties: { id: ref("Id") } }, [{ a: 1 }], [{ id: 1 }]],
  ["readOnly in another part", { allOf: [ref("Stored"), { required: ["id", "a"] }] }, [{ a: 1 }], [{}]],
  [
    "a field named as a keyword",
    { properties: { nullable: { type: "string" }, $ref: ref("Named") } },
    [{}],
    [{ $ref: {} }],
  ],
  ["an unknown format", { type: "string", format: "shoe-size" }, ["a"], [1]],
  ["a known format", { type: "string", format: "date" }, ["2030-01-31"], ["soon"]],
  ["the format url", { type: "string", format: "url" }, ["http://orders/a"], [1]],
  ["a pattern", { pattern: "^\\d+\\_$" }, ["1_"], ["a"]],
  ["a pattern that does not compile", { type: "string", pattern: "(?i)^a++$" }, ["A"], [1]],
  ["a pattern of another dialect", { type: "string", pattern: "\\A[a-z]+\\z" }, ["abc"], [1]],
  [
    "such a pattern for names",
    { patternProperties: { "(?i)a": {} }, additionalProperties: false, type: "object" },
    [{ A: 1 }],
    [1],
  ],
  ["a decimal multipleOf", { type: "number", multipleOf: 0.01 }, [19.99], ["1"]],
  ["choices without their quotes", { type: "string", enum: [1, true] }, ["1", "true"], [1]],
  [
    "malformed keywords",
    { type: "file", required: true, enum: [], minLength: -1, items: 3, maxLength: 1 },
    ["a"],
    ["ab"],
  ],
  ["alternatives that overlap", { oneOf: [ref("Named"), { type: "object" }] }, [{ name: "a" }], [1]],
  ["both anyOf and oneOf", { anyOf: [{ minimum: 1 }], oneOf: [{ maximum: 2 }] }, [1], [0, 3]],
  [
    "a recursive reference",
    ref("Tree"),
    [{ children: [{ children: [] }] }],
    [{ children: [{ children: [{ size: "" }] }] }],
  ],
  ["a base that lists its heirs", ref("Pet"), [{ kind: 1, lives: 9 }], [{ kind: 1 }, { lives: 9 }]],
  ["an escaped reference", ref("a~1b%20c"), [true], [1]],
  [
    "3.1's keywords",
    { type: ["array", "null"], prefixItems: [{ const: 1 }], items: false },
    [null, [1]],
    [[2], [1, 1]],
  ],
])("%s", (_, schema, good, bad) => {
  const { takes } = bodySchema(schema, schemas);
  expect([good.filter((value) => !takes(value)), bad.filter(takes)]).toEqual([[], []]);
});

test("a large number keeps its digits", () => {
  const { text } = fileOf({ paths: { "/a": { post: { requestBody: jsonBody({ maximum: 1234 }) } } } });
  for (const saved of [text, `# YAML\n${text}`]) {
    const { yaml } = importActions({ name: "api", text: saved.replace("1234", "9223372036854775807") });
    expect(yaml).toContain("maximum: 9223372036854775807");
  }
});

describe("size", () => {
  const many = (count: number, of: (index: number) => unknown) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`S${index}`, of(index)]));

  test("a schema that doubles at each level is written once", () => {
    const level = (index) => (index === 20 ? { type: "integer" } : { properties: many(2, () => ref(`S${index + 1}`)) });
    const { yaml, notes, takes } = bodySchema(ref("S0"), many(21, level));
    const nested = (leaf) => Array.from({ length: 20 }).reduce((inner) => ({ S1: inner }), leaf);
    expect([notes, takes(nested(1)), takes(nested("1"))]).toEqual([[], true, false]);
    expect(yaml.length).toBeLessThan(4000);
  });

  test.each([
    ["a long chain", 5000, (index) => [index + 1]],
    ["a web", 2000, (index) => [1, 7, 31, 211, 997].map((step) => index * step + 1)],
  ])("of %s, the nearest part is kept", (_, count, links) => {
    const schemaAt = (index) => {
      const targets = links(index);
      return { type: "object", properties: many(targets.length, (each) => ref(`S${targets[each] % count}`)) };
    };
    const { yaml, notes, takes } = bodySchema(ref("S0"), many(count, schemaAt));
    expect(notes).toEqual([expect.stringContaining("too large to keep whole")]);
    expect([takes({ S0: { S0: {} } }), takes({ S0: { S0: 1 } })]).toEqual([true, false]);
    expect(yaml.length).toBeLessThan(128 * 1024);
  });
});

test("an output schema is written on request, without what is writeOnly", () => {
  const user = { required: ["id", "password"], properties: { id: ref("Id"), password: { writeOnly: true } } };
  const paths = {
    "/a": { get: { responses: { 200: jsonBody(user), 204: {}, 404: jsonBody(ref("Named")) } } },
    "/b": { get: { responses: { 200: jsonBody(ref("Missing")) } } },
  };
  const document = { paths, components: { schemas } };
  expect(imported(document).action.output).toBeUndefined();
  const { actions, operations } = imported(document, { outputSchemas: true });
  expect(actions.map(({ output }) => output)).toEqual([
    { anyOf: [{ required: ["id"], properties: { id: { type: "integer" } } }, { type: "null" }] },
    undefined,
  ]);
  expect(operations[1].notes).toEqual([expect.stringContaining("no output schema")]);
});
