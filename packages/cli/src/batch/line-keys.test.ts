import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { digestOf, LineKeys } from "./line-keys.ts";

test("a digest is that of the capability and the value in one spelling, which must never change", () => {
  const spelled = '["work",{"sa":["n1.0","sé\\"",null],"sb":{"sx":true,"sy":"n-2e3"}}]';
  const expected = createHash("sha256").update(spelled).digest("hex").slice(0, 32);
  expect(digestOf("work", '{"a":[1.0,"é\\"",null],"b":{"x":true,"y":-2e3}}')).toBe(expected);
  expect(digestOf("work", '{ "b": {"y": -2e3, "x": true},\t"\\u0061": [1.0, "\\u00e9\\"", null] }')).toBe(expected);
});

test("values that differ in any digit, type or order of items have different digests", () => {
  const numbers = ["18446744073709551617", "18446744073709551616", "1", "1.0", '"1"', '"n1"'];
  const values = [...numbers, "[1,2]", "[2,1]", '"a b"', '"ab"', "{}", '{"__proto__":1}', '{"__proto__":2}'];
  expect(new Set(values.map((json) => digestOf("work", json))).size).toBe(values.length);
});

test("identical lines are counted, each kind by itself", () => {
  const digests = Array.from({ length: 1000 }, (_, n) => digestOf("work", `${n}`));
  const keys = new LineKeys(2000);
  for (const count of [1, 2]) {
    expect(digests.map((digest) => keys.next(digest))).toEqual(digests.map((digest) => `${digest}-${count}`));
  }
});
