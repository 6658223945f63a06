import { expect, test } from "vitest";
import { fieldPath } from "./field-path.ts";

const read = (text: string) => fieldPath.read({ type: "string", text, at: 0 }, "the path", () => undefined);

test.each([
  ["card.number", ["card", "number"]],
  ["$.items[*].pin", ["items", "*", "pin"]],
  ["items[].密码", ["items", "*", "密码"]],
  ["$..password", ["**", "password"]],
  ["/a~1b/0", ["a/b", "0"]],
  ['a["b.c"][2]', ["a", "b.c", "2"]],
])("%s is read, and written so that it reads the same", (text, keys) => {
  expect(read(text)).toEqual({ keys });
  expect(read(JSON.parse(fieldPath.write({ keys })))).toEqual({ keys });
});

test.each(["", "a..b", "a.", "pass*", "a, b", "a[b", "a. b"])("%j is refused", (text) => {
  expect(read(text)).toBeUndefined();
});
