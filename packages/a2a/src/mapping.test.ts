import { Artifact, Part } from "@a2a-js/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Artifacts } from "./attach/artifacts.ts";
import { inputSchema as attached } from "./attach/payloads.ts";
import { answerOf, inputOf } from "./serve/input.ts";
import { resultOf } from "./serve/output.ts";

const string = { type: "string" };
const binary = { type: "string", format: "binary" };
const object = (properties, ...required) => ({ type: "object", properties, required });
const partsOf = (given) => (typeof given === "string" ? [{ text: given }] : given).map(Part.fromJSON);
const raw = (filename) => ({ raw: "AA==", filename });
const file = (name) => expect.objectContaining({ name, size: 1 });
const link = { url: "https://files.example/a", filename: "a", mediaType: "text/plain" };
const pydantic = { $ref: "#/$defs/Ask", $defs: { Ask: object({ q: { anyOf: [string, { type: "null" }] } }) } };

test.each([
  ["hi", undefined, { text: "hi" }],
  [[{ text: "a" }, { text: "b" }], { type: "object" }, { text: "a\nb" }],
  ["hi", string, "hi"],
  ["red", { enum: ["red"] }, "red"],
  ["hi", object({ q: string, lang: string }, "q"), { q: "hi" }],
  ["hi", object({ lang: string, text: string }), { text: "hi" }],
  ["hi", pydantic, { q: "hi" }],
  ['{"q":"x","admin":true}', object({ q: string, admin: { type: "boolean" } }, "q"), { q: '{"q":"x","admin":true}' }],
  [
    ' {"a":"x","b":9007199254740993}\n',
    object({ a: string, b: {} }, "a", "b"),
    new JsonText('{"a":"x","b":9007199254740993}'),
  ],
  [" No ", { type: "boolean" }, false],
  ["1", { $ref: "#" }, new JsonText("1")],
  [[{ data: [1] }, { text: "" }], string, [1]],
  [
    [{ data: { to: "fr" } }, { text: "hi" }],
    object({ to: string, words: string }, "to", "words"),
    { to: "fr", words: "hi" },
  ],
  [[{ data: { n: 1 } }, { text: "hi" }, raw("x"), link], undefined, { n: 1, text: "hi", files: [file("x"), link] }],
  [[raw("x")], binary, file("x")],
  [[raw("x")], object({ page: {} }, "page"), { page: file("x") }],
  [
    [raw("x"), raw("y")],
    object({ rest: { type: "array", items: binary }, cover: binary }),
    { cover: file("x"), rest: [file("y")] },
  ],
  [[raw("x"), { text: "hi" }], attached, { text: "hi", files: [file("x")] }],
])("the parts %j, for %j", (parts, schema, input) => {
  expect(inputOf(partsOf(parts), schema)).toEqual(input);
});

test("a field called __proto__ stays a field", () => {
  const input = inputOf(partsOf([{ data: JSON.parse('{"__proto__":{"a":1}}') }, { text: "hi" }]), undefined);
  expect(JSON.stringify(input)).toBe('{"__proto__":{"a":1},"text":"hi"}');
});

test.each([
  ["hi", object({ a: string, b: string }, "a", "b"), /must be JSON with "a", "b"/],
  ["maybe", { type: "boolean" }, /must be yes or no, and "maybe" is not; write just "yes" or "no"$/],
  [[{ data: { n: 1 } }, { text: "hi" }], object({ n: {}, lang: string }, "n"), /no one field of the input is left/],
  [[{ data: { text: "a" } }, { text: "b" }], undefined, /two parts give the field "text"/],
  [[{ data: 1 }, { data: 2 }], undefined, /must be the only part/],
  [[raw("x"), raw("y")], object({ page: binary }), /room for 1 of the message's 2 files/],
  [[link], object({ page: binary }), /fetches no URL/],
])("the parts %j have no place in %j", (parts, schema, message) => {
  expect(() => inputOf(partsOf(parts), schema)).toThrow(message);
});

test("an answer with no schema is the text itself, and never a file", () => {
  expect(answerOf(partsOf("42"), undefined)).toBe("42");
  expect(answerOf(partsOf("why not"), object({ reason: string }, "reason"))).toEqual({ reason: "why not" });
  expect(() => answerOf(partsOf([raw("x")]), undefined)).toThrow(/holds no file/);
});

test.each([
  [null, []],
  ["hi", [[{ text: "hi" }]]],
  [0, [[{ data: 0 }]]],
  [{ text: "hi" }, [[{ text: "hi" }]]],
  [{ text: "hi", n: 1 }, [[{ text: "hi" }, { data: { text: "hi", n: 1 } }]]],
  [{ a2a: { artifacts: [{ parts: [link] }, { parts: [{ text: "b" }] }] } }, [[link], [{ text: "b" }]]],
  [{ a2a: { artifacts: [{ parts: [null] }] } }, [[{ data: { a2a: { artifacts: [{ parts: [null] }] } } }]]],
])("the output %j", async (output, parts) => {
  const { artifacts } = await resultOf(new JsonText(JSON.stringify(output)), true);
  expect(artifacts.map((one) => Artifact.toJSON(one).parts)).toMatchObject(parts);
});

function keeping() {
  const emitted: string[] = [];
  const artifacts = new Artifacts((text) => emitted.push(text));
  const add = (text, append) => artifacts.add(Artifact.fromJSON({ artifactId: "a", parts: [{ text }] }), append);
  return { emitted, add };
}

test("an outside agent's words are emitted once, wherever its stream starts again", () => {
  const chunks = fc.array(fc.string({ unit: "grapheme" }), { minLength: 1 });
  const property = fc.property(chunks, fc.array(fc.tuple(fc.nat(), fc.nat())), (all, replays) => {
    const { emitted, add } = keeping();
    for (const [a, b] of [...replays, [0, all.length]]) {
      const [from, to] = [a, b].map((at) => at % (all.length + 1)).sort((x, y) => x - y);
      add(all.slice(0, from).join(""), false);
      for (const chunk of all.slice(from, to)) add(chunk, true);
    }
    expect(emitted.join("")).toBe(all.join(""));
  });
  fc.assert(property, { seed: 1 });
});

test("words that are taken back end the deltas, and too many end the task", () => {
  const { emitted, add } = keeping();
  add("draft", false);
  add("final words", false);
  expect(emitted).toEqual(["draft"]);
  expect(() => add("x".repeat(32 << 20), true)).toThrow(/over the limit/);
});
