import { expect, test } from "vitest";
import { noInput } from "./no-input.ts";

test.for([
  [{ type: "object" }, "{}"],
  [{ type: ["object", "null"] }, "null"],
  [undefined, "null"],
])("with the schema %j, no input is %s", async ([inputSchema, text]) => {
  const mesh = { callable: async () => [{ name: "tool", inputSchema }] };
  expect((await noInput(mesh, "tool")).text).toBe(text);
});
