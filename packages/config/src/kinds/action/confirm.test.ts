import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { applied, documentsOf } from "../../config.suite.ts";
import { jsonSchema } from "../../json-schema.ts";
import { yamlOf } from "../all.ts";
import { callbackReport, verdictOn } from "./confirm-verdict.ts";

const $ = (expression: string) => `"\${{ ${expression} }}"`;
const action = (confirm: string, body = "null") =>
  `kind: Action\nname: a\nhttp: { url: "http://orders.internal/v1", body: ${body} }\nconfirm: ${confirm}\n`;

test.each([
  action("{ callback: {} }", $("callbackUrl")),
  action("{ poll: {}, succeeded: status == 200 }"),
  action(`
  poll: { path: "/jobs/{id}", params: { id: ${$("accepted.body.id")} }, interval: 5s }
  callback: { header: X-Notify }
  succeeded: body.state == 'done'
  failed: body.state == 'failed'
  timeout: 1h
  retries: 2
  compensate: { call: undo, input: ${$("accepted.body")}, if: failure.reason == 'timeout' }
  fallback: { call: by.hand }`),
])("it is written back as it was read, and fits the published schema: %#", (text) => {
  const documents = documentsOf(text);
  expect(documentsOf(yamlOf(documents[0]))).toEqual(documents);
  const validate = new Ajv({ strictTypes: false }).compile(jsonSchema());
  expect(validate(parse(text)), JSON.stringify(validate.errors)).toBe(true);
});

test.each([
  [action("{ timeout: 1m }"), /poll.*callback/],
  [action("{ poll: {} }"), '"poll" needs "succeeded" beside it'],
  [action("{ poll: { succeeded: true } }"), 'belongs beside "poll"'],
  [action("{ poll: { interval: 1s }, succeeded: true, timeout: 1d }"), "over 10000 polls"],
  [action("{ callback: {}, succeeded: output.done }"), 'there is no variable "output"'],
  [action(`{ poll: { url: ${$("accepted.bdy")} }, succeeded: true }`), 'did you mean "body"?'],
  [action("{ callback: { url: http://a.example } }"), "set REACH_GATEWAY_URL"],
  [action("{ poll: {}, succeeded: true }", $("callbackUrl")), 'only with "callback" under "confirm"'],
  [action("{ callback: {} }", $("callbackURL")), 'did you mean "callbackUrl"?'],
])("a slip is named: %#", (text, message) => {
  expect(applied(text).problems.join("\n")).toMatch(message);
});

test("a failure wins, and a condition that cannot be evaluated counts only if the other does not hold", () => {
  const on = (body, conditions = { succeeded: "body.done", failed: "body.error != ''" }) =>
    verdictOn(callbackReport(body), conditions);
  expect(on({ done: true, error: "x" })).toBe("failed");
  expect(on({ error: "x" })).toBe("failed");
  expect(on({ done: true })).toBe("succeeded");
  expect(on({ done: false, error: "" })).toBe("pending");
  expect(() => on({ done: false })).toThrow("body.error");
  expect(() => on({}, { succeeded: undefined, failed: "body.error != ''" })).toThrow("body.error");
});
