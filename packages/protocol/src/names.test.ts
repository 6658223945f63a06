import fc from "fast-check";
import { expect, test } from "vitest";
import { checkName, encodeName } from "./names.ts";

test("a name is up to 256 bytes of printable text", () => {
  for (const name of ["a.b", "*", "two words", "译".repeat(85)]) expect(() => checkName("it", name)).not.toThrow();
  for (const name of ["", "a\nb", "\ud800"]) {
    expect(() => checkName("it", name)).toThrow(expect.objectContaining({ reason: "INVALID_ARGUMENT" }));
  }
  expect(() => checkName("it", "译".repeat(86))).toThrow("is 258 bytes");
});

test("an encoded name is one plain token, and gives the name back", () => {
  const property = fc.property(fc.oneof(fc.string(), fc.string({ unit: "grapheme" })), (name) => {
    expect(encodeName(name)).toMatch(/^[\w%-]*$/);
    expect(decodeURIComponent(encodeName(name))).toBe(name);
  });
  fc.assert(property, { seed: 1 });
});
