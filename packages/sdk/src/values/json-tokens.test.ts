import { expect, test } from "vitest";
import { fillIn, tokensOf } from "./json-tokens.ts";

test("only the null at a pointer is replaced, whatever the text round it looks like", () => {
  const json = String.raw`{ "a\/~": [1.0, {}, "null\\", null, [null]], "s": "\":null,", "": null, "n": null }`;
  const fillings = new Map(Object.entries({ "/a~1~0/3": "1", "/a~1~0/4/0": "2", "/": "3" }));
  expect(fillIn(json, fillings)).toBe(
    String.raw`{ "a\/~": [1.0, {}, "null\\", 1, [2]], "s": "\":null,", "": 3, "n": null }`,
  );
  expect(fillIn(" null ", new Map([["", "{}"]]))).toBe(" {} ");
});

test("a string of millions of escapes is one token", () => {
  const json = JSON.stringify("\n".repeat(6_000_000));
  expect([...tokensOf(json)]).toEqual([[0, json.length]]);
});
