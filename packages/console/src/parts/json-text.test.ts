import fc from "fast-check";
import { expect, test } from "vitest";
import { piecesOf, textOf } from "./json-text.ts";
import { legible } from "./legible.ts";

test("what would reorder or hide in a string is spelt out, and other scripts are left alone", () => {
  const value = { to: "\u202e0001\u202c\u200b", note: "שלום 👨‍👩‍👧" };
  const shown = piecesOf(textOf(value)).join("");
  expect(shown).toBe('{\n  "to": "\\u202e0001\\u202c\\u200b",\n  "note": "שלום 👨‍👩‍👧"\n}');
  expect(JSON.parse(shown)).toEqual(value);
});

test("a string that is cut short is one piece, however many quotes it holds", () => {
  const cut = textOf('{"a":1}'.repeat(100)).slice(0, -1);
  expect(piecesOf(cut)).toEqual(["", cut, ""]);
});

test("wherever a value's text is cut, its pieces are all of it and nothing else", () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: "binary" }), fc.nat(), (value, at) => {
      const text = textOf(value);
      const cut = text.slice(0, at % text.length);
      expect(piecesOf(cut).join("")).toBe(legible(cut));
      expect(JSON.parse(piecesOf(text).join(""))).toEqual(JSON.parse(text));
    }),
    { seed: 1 },
  );
});

test("a large and deep value does not swell", () => {
  const text = `${"[".repeat(120)}${"0,".repeat(150_000)}0${"]".repeat(120)}`;
  expect(textOf(JSON.parse(text)).length).toBe(text.length);
});
