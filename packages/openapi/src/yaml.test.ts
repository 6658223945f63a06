import { readFiles } from "@agent-reach/config";
import fc from "fast-check";
import { expect, test } from "vitest";
import { commentOf, yamlOf } from "./yaml.ts";

const pieces = [
  ..."ab \n\t\r#:,-{}[]'\"\\&*!|>%@?/é😀\0\u0085\u00a0\u2028\u202e\ufeff",
  "NaN",
  "null",
  "<<",
  "1",
  "${{",
  "---",
  "//",
];
const text = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((some) => some.join(""));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    text,
    text.map((each) => `a${each}b`.repeat(20)),
    fc.constantFrom(null, true, 0, -1.5, 1e21),
    fc.array(tie("value"), { maxLength: 4 }),
    fc.dictionary(text, tie("value"), { maxKeys: 4, noNullPrototype: true }),
  ),
}));

test("reach apply reads back any data as it was, and none of it acts on a terminal", () => {
  const property = fc.property(value, text, (output, comment) => {
    const yaml = commentOf(comment) + yamlOf({ kind: "Policy", capability: "a", breaker: { fallback: { output } } });
    const { problems, documents } = readFiles([{ name: "a.yaml", text: yaml }]);
    expect(problems).toEqual([]);
    expect(JSON.parse(documents.get("Policy a").document.spec.breaker.fallback.output)).toEqual(output);
    expect(yaml).not.toMatch(/[^\P{Cc}\n]|\p{Cf}/u);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
