import { expect, test } from "vitest";
import { formFor } from "./form.ts";

test("a member that may be null is an optional field", () => {
  const zip = { anyOf: [{ type: "integer" }, { type: "null" }], default: null, title: "Zip" };
  const properties = { city: { type: "string" }, zip, note: { type: ["string", "null"] } };
  const { fields, read } = formFor({ type: "object", properties, required: ["city", "note"] });
  expect(fields).toEqual({
    type: "object",
    properties: { city: { type: "string" }, zip: { type: "integer", title: "Zip" }, note: { type: "string" } },
    required: ["city"],
  });
  expect(read({ city: "Oslo" })).toEqual({ city: "Oslo", note: null });
  expect(read({ city: "Oslo", zip: 1, note: "hi" })).toEqual({ city: "Oslo", zip: 1, note: "hi" });
});
