import { fileURLToPath } from "node:url";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { applied, everyAction, everyField, policy, workflow } from "./config.suite.ts";
import { jsonSchema } from "./json-schema.ts";

const published = fileURLToPath(new URL("../../../schema/config.json", import.meta.url));
const validate = new Ajv({ strictTypes: false }).compile(jsonSchema());

test("schema/config.json is what the kinds give (vitest's --update rewrites it)", async () => {
  await expect(`${JSON.stringify(jsonSchema(), null, 2)}\n`).toMatchFileSnapshot(published);
});

test("the schema takes every field, in one document or a list of them", () => {
  const documents = parseAllDocuments(`format: 1\n${everyField}---\n${everyAction}`).map((document) => document.toJS());
  for (const value of [...documents, documents]) expect(validate(value), JSON.stringify(validate.errors)).toBe(true);
});

test.each([
  "kind: Policy",
  "kind: Workflow\nname: w",
  "kind: Limit\nname: l",
  workflow("b: { call: x, sleep: 1s }"),
  workflow("b: { call: x, timeout: 5000 }"),
  workflow("b: { repeat: { steps: { c: { cal: x } }, until: true, max: 2 } }"),
  policy("approval: { approvers: [] }"),
  policy("format: 2"),
  policy("callers: []"),
  policy("alerts: on"),
  policy("alerts: { failures: 0.05 }"),
  policy("alerts: { latency: 2s }"),
  policy("timeout: 5000"),
  policy("rateLimit: 0.5/s"),
  policy("maxAttempts: { urgent: 1 }"),
  policy("enforce: { cache: 1m }"),
  policy("breaker: { fallback: { capability: b, output: 1 } }"),
])("the schema and the mesh both refuse %j", (text) => {
  expect([validate(parse(text)), applied(text).problems.length]).toEqual([false, 1]);
});
