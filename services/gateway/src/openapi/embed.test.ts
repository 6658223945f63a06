import { compileSchema } from "@agent-reach/protocol";
import fc from "fast-check";
import { expect, test } from "vitest";
import { embed } from "./embed.ts";

const draft7 = "http://json-schema.org/draft-07/schema#";
const draft2019 = "https://json-schema.org/draft/2019-09/schema";
const [integer, string] = [{ type: "integer" }, { type: "string" }];
const list = (items) => ({ type: ["array", "integer"], items });

const schemas = {
  "$defs, with a name that needs escapes": { $defs: { "a/b ~é": integer }, items: { $ref: "#/$defs/a~1b%20~0%C3%A9" } },
  "two definitions whose names end alike": {
    $defs: { "1 x": integer, "2 x": string },
    properties: { a: { $ref: "#/$defs/1%20x" }, b: { $ref: "#/$defs/2%20x" } },
  },
  "a reference to the root": list({ $ref: "#" }),
  "a reference beside other keywords": {
    $schema: draft7,
    definitions: { n: integer },
    $ref: "#/definitions/n",
    minimum: 1,
  },
  "a reference into a keyword that is renamed": {
    $schema: draft7,
    items: [integer],
    properties: { a: { $ref: "#/items/0" } },
  },
  "a reference into an unknown keyword": { parts: { n: integer, ns: list({ $ref: "#/parts/n" }) }, $ref: "#/parts/ns" },
  "a reference to false": { $defs: { never: false }, properties: { a: { $ref: "#/$defs/never" } } },
  "ids, within which references are relative": {
    $id: "https://example.com/schemas/order",
    $defs: { n: string, line: { $id: "line", $defs: { n: integer }, items: { $ref: "#/$defs/n" } } },
    properties: { a: { $ref: "line" }, b: { $ref: "https://example.com/schemas/order#/$defs/n" } },
  },
  "an id that is a URN": { $id: "urn:example:order", $defs: { n: integer }, items: { $ref: "#/$defs/n" } },
  "an anchor": { $defs: { n: { $anchor: "number", ...integer } }, items: { $ref: "#number" } },
  "an old anchor": { $schema: draft7, definitions: { n: { $id: "#number", ...integer } }, items: { $ref: "#number" } },
  "a dynamic reference": { $dynamicAnchor: "node", ...list({ $dynamicRef: "#node" }) },
  "a recursive reference": { $schema: draft2019, $recursiveAnchor: true, ...list({ $recursiveRef: "#" }) },
  "an old tuple": { $schema: draft7, items: [integer], additionalItems: string },
  "an old tuple that is open": { $schema: draft2019, items: [string] },
  "old dependencies": { $schema: draft7, dependencies: { a: ["b"], b: { properties: { a: integer } } } },
  "new keywords in an old draft": {
    $schema: draft7,
    type: ["array", "object"],
    prefixItems: [string],
    unevaluatedProperties: false,
  },
  "OpenAPI 3.0's nullable": { ...integer, nullable: true },
  "keywords as names and as data": {
    properties: { $ref: integer, $id: { const: "a" }, a: { not: { enum: [{ $ref: 1 }] } } },
  },
};

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(0, 1, "a", null),
    fc.array(tie("value"), { maxLength: 2 }),
    fc.dictionary(fc.constantFrom("a", "b", "$ref", "$id"), tie("value"), { maxKeys: 3, noNullPrototype: true }),
  ),
}));
const values = fc.sample(value, { seed: 7, numRuns: 1_000 });

test.for(Object.entries(schemas))("a schema accepts the same within the document: %s", ([, schema]) => {
  const components = Object.fromEntries(embed("x.input", schema));
  const document = JSON.stringify({ $ref: "#/components/schemas/x.input", components: { schemas: components } });
  const verdicts = (json: string) => {
    const check = compileSchema("it", json);
    return values.map((one) => check(one, "it") === undefined);
  };
  const expected = verdicts(JSON.stringify(schema));
  expect(new Set(expected).size).toBe(2);
  expect(verdicts(document)).toEqual(expected);
  // The checker still knows these, and other readers of OpenAPI 3.1 do not.
  expect(document).not.toMatch(
    /"(\$schema|\$defs|definitions|dependencies|additionalItems|nullable|parts)":|"items":\[/,
  );
  for (const name of Object.keys(components)) expect(name).toMatch(/^x\.input[\w.-]*$/);
});

test("a discriminator's mapping follows its schemas", () => {
  const discriminator = { propertyName: "kind", mapping: { cat: "#/$defs/Cat" } };
  const Cat = "#/components/schemas/pet.Cat";
  expect(
    Object.fromEntries(embed("pet", { $defs: { Cat: string }, oneOf: [{ $ref: "#/$defs/Cat" }], discriminator })),
  ).toEqual({
    pet: { oneOf: [{ $ref: Cat }], discriminator: { propertyName: "kind", mapping: { cat: Cat } } },
    "pet.Cat": string,
  });
});
