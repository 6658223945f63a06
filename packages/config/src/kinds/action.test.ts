import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { applied, documentsOf, inForce, policy } from "../config.suite.ts";
import { readFiles, readFilesInTurns } from "../draft.ts";
import { jsonSchema } from "../json-schema.ts";
import { yamlOf } from "./all.ts";

/** Its further fields begin on line 4. */
const action = (fields = "") => `kind: Action\nname: a\nhttp: { url: "http://orders.internal/v1" }\n${fields}\n`;
const workflow = "kind: Workflow\nname: a\nsteps: { one: { value: 1 } }\n";

const everyField = action(`description: Places an order
input: { type: object, required: [sku] }
output: { type: object }
idempotent: true
middleware:
  - normalize: { id: "\${{ output.order_id }}", new: "\${{ status == 201 }}" }
  - redact: {}
  - redact: { fields: ["orders[*].name"], patterns: [email] }
  - log: { sample: 7%, bodies: true }
  - module: tidy.mjs
    options: { limit: 18446744073709551617 }`);

test("every field is written back as it was read, and fits the published schema", () => {
  const documents = documentsOf(everyField);
  expect(documents[0].spec.middleware[3]).toEqual({ log: { sample: 0.07, bodies: true } });
  expect(documentsOf(yamlOf(documents[0]))).toEqual(documents);
  const validate = new Ajv({ strictTypes: false }).compile(jsonSchema());
  expect(validate(parse(everyField)), JSON.stringify(validate.errors)).toBe(true);
});

test("an action is not idempotent unless it says so, and its policy may change its concurrency", () => {
  expect(inForce(action()).actions.get("a")).toMatchObject({ idempotent: false, middleware: [] });
  expect(inForce(`${action()}---\n${policy("priority: low")}`).of("a")).toMatchObject({
    concurrency: 200,
    defaults: { priority: "low" },
  });
  expect(inForce(`${action()}---\n${policy("concurrency: 900")}`).of("a").concurrency).toBe(900);
});

test.each([
  ["method: GET", '4:1: "method" belongs under "http"'],
  ["rateLimit: 5/s", '4:1: "rateLimit" is not a field of an Action; see what a Policy has'],
  ["idempotant: true", '4:1: this Action has no field "idempotant"; did you mean "idempotent"?'],
  ["output: { id: string }", "4:9: output is not a JSON Schema"],
  ["middleware:\n  - redact:\n    fields: [a]", '6:5: "fields" belongs under "redact"'],
  ["middleware:\n  - { redact: {}, log: {} }", "5:5: an item of middleware needs exactly one of"],
  ["middleware:\n  - redact: { patterns: [emails] }", 'did you mean "email"?'],
  ["middleware:\n  - redact: { fields: [] }", "fields is empty"],
  ["middleware:\n  - redact: { fields: [a..b] }", "give a name, or names with dots"],
  ["middleware:\n  - log: { sample: 10 }", "give a share such as 0.1 or 10%"],
  ["middleware:\n  - module: ../a.mjs", "5:13: module is"],
  ["middleware:\n  - module: /a.mjs", "with no folder"],
  [`middleware:\n  - normalize: \${{ body.id }}`, 'there is no variable "body"'],
])("%j is refused", (fields, problem) => {
  expect(applied(action(fields)).problems).toContainEqual(expect.stringContaining(problem));
});

test("a stage with no settings may be its name alone", () => {
  const plain = documentsOf(action("middleware: [{ redact: {} }, { log: {} }]"));
  expect(documentsOf(action("middleware: [redact, log]"))).toEqual(plain);
});

test("a name that a workflow has is refused, unless that is pruned", () => {
  expect(applied(`${workflow}---\n${action()}`).problems).toEqual([
    'f.yaml:6:7: Workflow "a", at f.yaml:1:1, is already that capability; rename one',
  ]);
  const over = documentsOf({ "old.yaml": action() });
  expect(applied(workflow, { over }).problems).toEqual([
    expect.stringContaining('2:7: Action "a", applied from "old.yaml"'),
  ]);
  expect(applied(workflow, { over, prune: true }).problems).toEqual([]);
});

test("a service reads a file of many actions in turns, with the same result", async () => {
  const text = Array.from({ length: 20 }, (_, i) => action().replace("name: a", `name: a${i}`)).join("---\n");
  let turns = 0;
  let ticking = setImmediate(function tick() {
    turns++;
    ticking = setImmediate(tick);
  });
  const draft = await readFilesInTurns([{ name: "f.yaml", text }]);
  clearImmediate(ticking);
  expect(turns).toBeGreaterThanOrEqual(20);
  expect(draft).toEqual(readFiles([{ name: "f.yaml", text }]));
});
