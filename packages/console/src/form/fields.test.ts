import fc from "fast-check";
import { expect, test } from "vitest";
import { formOf, jsonOf } from "./fields.ts";

function leavesOf(field) {
  return field.kind === "object" ? field.fields.flatMap(leavesOf) : [field];
}

/** The JSON of a form whose fields are typed into by their names, or else left as they began. */
function filledIn(schema, typed = {}, example) {
  const form = formOf(schema, example);
  const leaves = new Map(leavesOf(form).map((field) => [field.id, field]));
  return jsonOf(form, (id) => new Map(Object.entries(typed)).get(leaves.get(id).key) ?? leaves.get(id).initial);
}

const order = {
  type: "object",
  required: ["id", "count"],
  properties: {
    id: { type: "string" },
    count: { type: "integer", default: 1 },
    gift: { type: "boolean", default: false },
    lines: { type: "array" },
    address: { anyOf: [{ $ref: "#/$defs/Address" }, { type: "null" }] },
  },
  $defs: { Address: { type: "object", required: ["town"], properties: { town: { type: "string" } } } },
};

test("what is optional and blank is left out, with all that it would require", () => {
  expect(filledIn(order, { id: "007" })).toBe('{"id":"007","count":1}');
  expect(filledIn(order, { id: "", town: ' "A" ', gift: "true" })).toBe(
    '{"id":"","count":1,"gift":true,"address":{"town":" \\"A\\" "}}',
  );
});

test("a default within an optional object does not have that object sent", () => {
  const refund = { required: ["full"], properties: { full: { type: "boolean", default: true } } };
  expect(filledIn({ properties: { refund } })).toBe("{}");
  expect(filledIn({ required: ["refund"], properties: { refund } })).toBe('{"refund":{"full":true}}');
});

test("numbers and JSON stay as they were typed", () => {
  expect(filledIn(order, { count: " 18446744073709551617 ", lines: "[1.0]\n" })).toBe(
    '{"id":"","count":18446744073709551617,"lines":[1.0]}',
  );
});

test("an example fills the form in", () => {
  const example = { id: "a", count: 3, lines: [1], address: { town: "Ghent" } };
  expect(JSON.parse(filledIn(order, {}, example))).toEqual(example);
});

test.each([
  [{ count: "1,200" }, '"count" is 1,200; give a plain number'],
  [{ count: "" }, '"count" is needed'],
  [{ lines: '1, "id": 2' }, '"lines" is not JSON'],
])("%j is refused by name", (typed, message) => {
  expect(() => filledIn(order, typed)).toThrow(message);
});

test("whatever is typed into a field is its value and no other's, or is refused by name", () => {
  const scraps = fc.string({ unit: fc.constantFrom(...'[]{}",:\\ \n-+.e019', "null", '"id"', "\ud800"), maxLength: 8 });
  const typing = fc.oneof(scraps, fc.json()).filter((text) => text.trim() !== "");
  fc.assert(
    fc.property(fc.constantFrom("count", "lines"), typing, (name, text) => {
      let value: unknown;
      try {
        value = JSON.parse(text);
      } catch {
        // It stays undefined, which no JSON is.
      }
      const send = () => JSON.parse(filledIn(order, { [name]: text }));
      const fits = name === "count" ? typeof value === "number" : value !== undefined;
      if (fits) expect(send()).toEqual({ id: "", count: 1, [name]: value });
      else expect(send).toThrow(`"${name}" is `);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a schema that refers to itself, has no form or names an object's own members still gives one", () => {
  const tree = { $ref: "#/$defs/Node", $defs: { Node: { properties: { left: { $ref: "#/$defs/Node" } } } } };
  expect(leavesOf(formOf(tree))).toMatchObject([{ key: "left", kind: "json" }]);
  for (const schema of [undefined, true, { oneOf: [] }]) expect(formOf(schema)).toMatchObject({ kind: "json" });
  const odd = JSON.parse('{"properties":{"__proto__":{"type":"string"},"constructor":{"type":"number"}}}');
  expect(filledIn(odd, JSON.parse('{"__proto__":"x"}'), {})).toBe('{"__proto__":"x"}');
});
