import fc from "fast-check";
import { expect, test } from "vitest";
import { href, hrefs, placeOf } from "./place.ts";

const name = fc.string({
  minLength: 1,
  unit: fc.oneof(fc.constantFrom(..."/?#%&+= ."), fc.string({ unit: "grapheme", maxLength: 1, minLength: 1 })),
});

test("any name comes back from its address", () => {
  fc.assert(
    fc.property(name, (text) => {
      expect(placeOf(hrefs.agent(text)).segments).toEqual(["agents", text]);
      expect(placeOf(href("/tasks", { agent: text })).query).toEqual({ agent: text });
    }),
    { seed: 1 },
  );
});

test("an address that was typed is taken as it stands", () => {
  expect(placeOf("#agents/100%+").segments).toEqual(["agents", "100%+"]);
  expect(placeOf("")).toEqual({ path: "/", segments: [], query: {} });
});
