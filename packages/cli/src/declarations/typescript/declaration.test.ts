import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import ts from "typescript";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { newestOfEach } from "../declared.ts";
import { declareCapabilities } from "./declaration.ts";

const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree);
  },
});
const text = { type: "string" };

/** A schema, a value that its type must accept, and one that it must refuse. */
const cases = [
  [{ type: "object", required: ["a"], properties: { a: text, "b-c": text } }, '{ a: "" }', '{ "b-c": "" }'],
  [{ properties: { a: text } }, "{}", '{ misspelt: "" }'],
  [{ properties: { a: text }, additionalProperties: { type: "number" } }, '{ a: "", b: 1 }', "{ a: 1 }"],
  [{ type: "object", additionalProperties: { type: "integer" } }, "{ any: 1 }", '{ any: "" }'],
  [{ type: "object", additionalProperties: false }, "{}", "{ a: 1 }"],
  [{ type: ["string", "null"] }, "null", "1"],
  [{ type: "string", nullable: true }, "null", "1"],
  [{ enum: ["a", -1, { b: [true] }] }, "{ b: [true] }", '"b"'],
  [{ const: '"\u2028*/' }, '"\\"\\u2028*/"', '""'],
  [{ type: "array", items: { anyOf: [text, { type: "boolean" }] } }, '["", true]', '""'],
  [{ prefixItems: [text, { type: "number" }], minItems: 1, items: false }, '[""]', '["", 1, 2]'],
  [{ type: "array", items: [text], additionalItems: { type: "number" } }, '["", 1, 2]', '["", ""]'],
  [{ allOf: [{ required: ["a"] }, { required: ["b"] }] }, "{ a: 1, b: 2 }", "{ a: 1 }"],
  [{ properties: { a: text }, oneOf: [{ required: ["a"] }, { required: ["b"] }] }, "{ b: 1 }", "{}"],
  [z.toJSONSchema(tree), '{ name: "", children: [{ name: "", children: [] }] }', '{ name: "", children: [{}] }'],
  [{ $ref: "#/$defs/a~1b", $defs: { "a/b": { type: "number" } } }, "1", '""'],
  [{ $ref: "#/$defs/100%", $defs: { "100%": { type: "number" } } }, "1", '""'],
  [{ required: ["a"], properties: { a: { $ref: "other.json", description: "*/ ends\nnothing" } } }, "{ a: 1 }", "{}"],
  [z.toJSONSchema(z.json()), "{ a: [1, { b: null }] }", "{ a: [() => 1] }"],
];

test("the types accept what each schema accepts, and refuse the rest", () => {
  const folder = mkdtempSync(join(tmpdir(), "reach-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const nameOf = (index) => `翻译 "${index}"`;
  const capabilities = cases.map(([inputSchema], index) => ({
    name: nameOf(index),
    version: "1.0.0",
    description: "*/",
    inputSchema,
  }));
  const uses = cases.map(([, good, bad], index) => {
    const type = `Capabilities[${JSON.stringify(nameOf(index))}]["input"]`;
    return `const good${index}: ${type} = ${good};\n// @ts-expect-error\nconst bad${index}: ${type} = ${bad};`;
  });
  const files = {
    "node_modules/agent-reach/index.d.ts": "export interface Capabilities {}",
    "capabilities.ts": declareCapabilities(capabilities),
    "uses.ts": ['import type { Capabilities } from "agent-reach";', ...uses].join("\n"),
  };
  mkdirSync(join(folder, "node_modules/agent-reach"), { recursive: true });
  for (const [name, source] of Object.entries(files)) writeFileSync(join(folder, name), source);

  const options = { strict: true, types: [], lib: ["lib.es5.d.ts"], skipLibCheck: true };
  const program = ts.createProgram(
    Object.keys(files).map((name) => join(folder, name)),
    options,
  );
  const faults = ts.getPreEmitDiagnostics(program).map(({ file, start, messageText }) => {
    return `${ts.flattenDiagnosticMessageText(messageText, " ")} at ${file?.text.slice(start, start + 100)}`;
  });
  expect(faults).toEqual([]);
});

test("each capability is declared once, as its newest version", () => {
  const offerings = [
    ["a", "2.0.0"],
    ["a", "1.0.0"],
    ["b", "1.0.0"],
  ].map(([name, version]) => ({ name, version }));
  expect(newestOfEach(offerings)).toEqual([offerings[0], offerings[2]]);
});
