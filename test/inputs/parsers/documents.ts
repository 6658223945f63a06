// What has a structure: configuration, expressions, schemas, OpenAPI, and what models and outside services reply.
import { encodeConfig, merge, readFiles } from "@agent-reach/config";
import { evaluate, fromJson, renderText, toJson } from "@agent-reach/config/expressions";
import { checkedPlanRequest, compileSchema, parsePayload, ReachError } from "@agent-reach/protocol";
import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { declareInPython } from "../../../packages/cli/src/declarations/python/module.ts";
import { declareCapabilities } from "../../../packages/cli/src/declarations/typescript/declaration.ts";
import { everyAction, everyField, marked } from "../../../packages/config/src/config.suite.ts";
import { policiesOf } from "../../../packages/config/src/in-force.ts";
import { importActions } from "../../../packages/openapi/src/index.ts";
import { jsonFaultIn } from "../../../packages/protocol/src/json-syntax.ts";
import { tokensOf } from "../../../packages/sdk/src/values/json-tokens.ts";
import { textOfJson, wordsOf } from "../../../packages/service-kit/src/words/index.ts";
import { excerptOf } from "../../../services/bridge/src/http/excerpt.ts";
import { Scrubber } from "../../../services/bridge/src/http/scrubber.ts";
import { allForms, hideForms } from "../../../services/bridge/src/middleware/personal-forms.ts";
import { judge } from "../../../services/orchestrator/src/planner/checks/plan.ts";
import { withoutThoughts } from "../../../services/orchestrator/src/planner/reply.ts";
import { nextDue } from "../../../services/router/src/schedules/due.ts";
import { crashWords } from "../damage.ts";
import type { Parser } from "./parser.ts";

/** Each mistake has its place, and what has none can be put in force. */
function apply(text: string) {
  const { documents, problems } = merge([], readFiles([{ name: "f", text }]), false);
  for (const { line, column } of problems) expect(line >= 1 && column >= 1).toBe(true);
  const problem = problems.find(({ message }) => crashWords.test(message)) ?? problems[0];
  if (problem) throw new ReachError("INVALID_ARGUMENT", problem.message);
  return policiesOf(encodeConfig(documents));
}

/** As YAML its syntax is spoilt, and as JSON its values. */
const configuration = (yaml: string): Parser => ({
  valid: [yaml, JSON.stringify(parseAllDocuments(yaml).map((document) => document.toJS()))],
  parse: apply,
  runs: 60,
});
const field = (before: string, valid: string[], after = ""): Parser => ({
  valid,
  parse: (text) => apply(`${before} ${JSON.stringify(text)}${after}`),
  runs: 80,
});
const inPolicy = "kind: Policy\ncapability: a\n";

const actionAndProbe = marked(`kind: Action
name: order.create
input: { type: object, required: [id] }
idempotent: true
http:
  url: "http://orders.example/v1/orders/{id}"
  method: POST
  headers: { X-Team: "<< input.team >>" }
  query: { lang: en }
  body: { id: "<< input.id >>" }
  auth: { type: oauth2, secret: ORDERS, tokenUrl: "https://login.example/token", scopes: [write] }
---
kind: Probe
name: creates
capability: order.create
input: { id: 1 }
every: 10m
check: "output.id == input.id"
`);

const schema = {
  type: "object",
  required: ["id"],
  properties: {
    id: { type: "string", pattern: "^[a-z]+\\d{2}$", format: "hostname", description: "Its */ name" },
    kind: { enum: ["a", 1, null] },
    lines: { type: "array", items: { $ref: "#/$defs/line" }, minItems: 1, uniqueItems: true },
  },
  additionalProperties: false,
  $defs: { line: { anyOf: [{ type: ["integer", "null"], minimum: 0 }, { allOf: [{ $ref: "#" }] }, { const: true }] } },
};
const order = { id: "ab12", kind: "a", lines: [1, { id: "c34" }] };
const json = `{"a":[1.50,-2e3,12345678901234567890,true,null],"b\\"":{"c":"x\\u00e9\\\\ 译"}}`;
const scope = { input: fromJson(`{"n":7,"big":12345678901234567890,"text":"a,b","list":[1,2,3],"map":{"k":null}}`) };

const api = {
  openapi: "3.0.3",
  info: { title: "Shop", version: "1" },
  servers: [{ url: "https://{region}.shop.example/v1", variables: { region: { default: "eu" } } }],
  security: [{ key: [] }, { login: ["write"] }],
  paths: {
    "/orders/{id}": {
      parameters: [{ $ref: "#/components/parameters/id" }],
      post: {
        operationId: "updateOrder",
        tags: ["orders"],
        parameters: [{ name: "tags", in: "query", style: "pipeDelimited", schema: { type: "array", items: {} } }],
        requestBody: { content: { "application/json": { schema: { $ref: "#/components/schemas/Order" } } } },
        responses: { 200: { content: { "application/json": { schema: { type: "string", nullable: true } } } } },
      },
    },
  },
  components: {
    parameters: { id: { name: "id", in: "path", required: true, schema: { type: "integer", minimum: 1 } } },
    schemas: {
      Order: {
        allOf: [{ required: ["note"] }],
        properties: { note: { type: "string", pattern: "^a" }, next: { $ref: "#/components/schemas/Order" } },
      },
    },
    securitySchemes: {
      key: { type: "apiKey", in: "header", name: "X-Key" },
      login: { type: "oauth2", flows: { clientCredentials: { tokenUrl: "/token", scopes: { write: "" } } } },
    },
  },
};

const offers = [{ capability: "order.get", description: "", examples: [], inputSchema: schema, outputSchema: schema }];
const plan = marked(
  JSON.stringify({
    steps: [
      { id: "a", call: "order.get", input: order },
      { id: "b", call: "order.get", forEach: "<< steps.a.output.lines >>", input: { id: "<< steps.a.output.id >>" } },
    ],
    output: "<< steps.b.output >>",
  }),
);

export const documents: Record<string, Parser> = {
  "policies and limits": configuration(everyField),
  "a workflow": configuration(everyAction),
  "an action and a probe": configuration(actionAndProbe),
  "a duration": field(`${inPolicy}timeout:`, ["1h30m", "1.5 seconds"]),
  "a rate": field(`${inPolicy}rateLimit:`, ["200k/min", "10 per 5m"]),
  "a field's path": field(`${inPolicy}redact:\n-`, ['$.items[*]["a.b"].pin', "/a~1b/0", "**.password"]),
  "a schedule": {
    valid: ["*/5 7-9 1,L JAN MON-FRI\nEurope/Berlin", "0 0 29 2 *\nUTC"],
    parse(text) {
      const [cron, timeZone = "UTC"] = text.split("\n");
      const workflow = { kind: "Workflow", name: "w", schedule: { cron, timeZone }, steps: { a: { value: 1 } } };
      const { schedule } = apply(JSON.stringify(workflow)).workflows.get("w");
      return expect(nextDue(schedule, Date.now())).toBeGreaterThan(0);
    },
    runs: 40,
  },
  "an expression": {
    valid: [
      'input.list.map(x, x * 2 % 3).filter(x, x > 0)[0] + int("4") - size(input.text.split(","))',
      'input.text.matches("^[a-z]{1,3},(b|c)$") && has(input.map.k) ? string(input.big / 2) : input.?no.orValue("")',
      '{"a": input.text.substring(1, 2), "b": double(input.n) in [7.0], "c": -input.n}',
    ],
    parse: (text) => toJson(evaluate(text, scope)),
    runs: 400,
  },
  "a template": {
    valid: [marked(`No. << input.n >> of << {"a": "}}"}.a >>, << input.list >>`)],
    parse(text) {
      apply(JSON.stringify({ kind: "Workflow", name: "w", steps: { a: { value: text } } }));
      return renderText(JSON.stringify(text), scope);
    },
    runs: 80,
  },
  JSON: {
    valid: [json],
    parse(text) {
      const value = parsePayload("it", text, 4096, "INVALID_INPUT");
      const tokens = Array.from(tokensOf(text), ([start, end]) => text.slice(start, end));
      expect(JSON.parse(tokens.join(""))).toEqual(value);
      expect(JSON.parse(toJson(fromJson(text)).text)).toEqual(value);
      return wordsOf(textOfJson(text));
    },
  },
  "JSON that is only checked": {
    valid: [json, ` [ ${json} ,\t"\\n" ]\r\n`],
    parse(text) {
      const isJson = jsonFaultIn(text) === undefined;
      const read = () => parsePayload("it", text, 1e6, "INVALID_INPUT");
      return isJson ? expect(read).not.toThrow() : expect(read).toThrow();
    },
    lenient: true,
    runs: 600,
  },
  "a JSON Schema, and the types that are written from it": {
    valid: [JSON.stringify(schema)],
    parse(text) {
      compileSchema("it", text)(order, "input");
      const offered = [{ ...offers[0], name: "order.get", version: "1.0.0", inputSchema: JSON.parse(text) }];
      return [declareCapabilities(offered), declareInPython(offered)];
    },
    runs: 60,
  },
  "an OpenAPI document": {
    valid: [JSON.stringify(api)],
    parse: (text) =>
      expect(readFiles([{ name: "f", text: importActions({ name: "api", text }).yaml }]).problems).toEqual([]),
    runs: 40,
  },
  "a request in plain words": {
    valid: ['{"text":"refund order 7","dryRun":true}'],
    parse: (text) => checkedPlanRequest(parsePayload("it", text, 1e6, "INVALID_INPUT")),
  },
  "a model's plan": {
    valid: [plan, `<think>Two steps.</think> Here it is: ${plan}`],
    parse(text) {
      const { problems } = judge(withoutThoughts(text), { text: "a request", offers, maxSteps: 4 });
      expect(problems?.join() ?? "").not.toMatch(crashWords);
      return !problems;
    },
    lenient: true,
    runs: 60,
  },
  "a reply that is searched for secrets": {
    valid: [`{"error":"no s3cr3t%2Fkey, s3cr3t\\/key &#115;","by":["a@b.example","+49 30 1234567",4111111111111111]}`],
    parse(text) {
      const excerpt = JSON.stringify(excerptOf(text, new Scrubber(["s3cr3t/key"])));
      return expect(hideForms(excerpt, allForms)).not.toContain("s3cr3t/key");
    },
    lenient: true,
  },
};
