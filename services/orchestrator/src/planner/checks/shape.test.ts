import { expect, test } from "vitest";
import { PartChecks } from "./part-checks.ts";
import { shapeOf } from "./shape.ts";

test.each(["100%", "100%25"])("a reference to %s is followed", (step) => {
  const schema = { $ref: `#/$defs/${step}`, $defs: { "100%": { properties: { count: { type: "integer" } } } } };
  const [variant] = shapeOf(schema, new PartChecks()).variants();
  expect(variant.fields).toEqual(["count"]);
  expect(variant.member("count").check("many", "count")).toContain("integer");
});
