import { expect, test } from "vitest";
import { opening } from "./prompt.ts";

test("the model is told 1 KiB of a description, 2 short examples, and only the fields of a schema past 4 KiB", () => {
  const long = "x".repeat(100_000);
  const offer = {
    capability: "large",
    description: long,
    examples: [long, "a", "b", "c"],
    inputSchema: { type: "object", properties: { text: { type: "string", description: long } } },
    outputSchema: { type: "string", description: long },
  };
  const [, { content }] = opening({ text: "a request", offers: [offer], maxSteps: 1 });
  const { description, ...told } = JSON.parse(content.split("\n")[1]);
  expect(description).toMatch(/^x{1000}/);
  expect(Buffer.byteLength(description)).toBeLessThanOrEqual(1024);
  expect(told).toEqual({
    name: "large",
    examples: ["a", "b"],
    input: { type: "object", properties: { text: { type: ["string"] } }, required: [], additionalProperties: false },
  });
});
