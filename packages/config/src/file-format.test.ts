import { expect, test } from "vitest";
import { applied, documentsOf, everyAction, everyField, policy } from "./config.suite.ts";

test("a document that states format 1 is the same as one that states none", () => {
  const text = `${everyField}---\n${everyAction}`;
  expect(documentsOf(text.replace(/^kind:/gm, "format: 1\nkind:"))).toEqual(documentsOf(text));
});

test.each([policy("novel: 1"), "kind: Novel", "type: Policy"])("a newer format is all that is said of %j", (rest) => {
  expect(applied(`format: 2\n${rest}`)).toEqual({
    documents: [],
    problems: ["f.yaml:1:9: this document has format 2, and this release knows up to 1; upgrade agent-reach"],
  });
});

test.each(["0", "1.5", "v1", "[1]", ""])("%j is refused as a format", (format) => {
  expect(applied(policy(`format: ${format}`)).problems).toEqual([
    expect.stringMatching(/^f\.yaml:3:\d+: format is .*give a whole number/),
  ]);
});
