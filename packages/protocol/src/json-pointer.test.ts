import { expect, test } from "vitest";
import { pointerKeys, pointerStep, refKeys } from "./json-pointer.ts";

test("keys come back from a pointer as they went in", () => {
  const keys = ["a/b", "~1", "", "%20"];
  const pointer = keys.map((key) => `/${pointerStep(key)}`).join("");
  expect(pointer).toBe("/a~1b/~01//%20");
  expect(pointerKeys(pointer)).toEqual(keys);
});

test.each([
  ["#", []],
  ["#/$defs/a~1b%20%C3%A9", ["$defs", "a/b é"]],
  ["#/$defs/100%", ["$defs", "100%"]],
  ["#anchor", undefined],
  ["other.json#/a", undefined],
  [1, undefined],
])("the reference %j leads through %j", (ref, keys) => {
  expect(refKeys(ref)).toEqual(keys);
});
