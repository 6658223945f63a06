import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readJson } from "./read-json.ts";

const folder = mkdtempSync(join(tmpdir(), "reach-test-"));
afterAll(() => rmSync(folder, { recursive: true }));

function readSaved(content) {
  writeFileSync(join(folder, "input.json"), content);
  return readJson("the input", `@${join(folder, "input.json")}`);
}

const json = '{"id": 18446744073709551617, "ratio": 1.0, "名": "值"}';

test("an argument keeps every byte", async () => {
  expect(await readJson("the input", json)).toBe(json);
});

test("a byte order mark and line ends round the value change nothing", async () => {
  expect(await readSaved(`\uFEFF\r\n${json}\r\n`)).toBe(json);
});

test.each([
  ["UTF-16", Buffer.from(`\uFEFF${json}`, "utf16le"), /not UTF-8 text; save it as UTF-8/],
  ["Latin-1", Buffer.from('"café"', "latin1"), /not UTF-8 text/],
  ["nothing", " \n", /is empty/],
  ["a trailing comma", '\n{\n  "a": 1,\n}\n', /is not JSON \(.*line 4.*no trailing comma/],
  ["JSON Lines", "{}\n{}\n", /line 2.*one JSON value/],
])("a file of %s is refused with its name and the cause", async (_, content, cause) => {
  const { message } = await readSaved(content).catch((error) => error);
  expect(message).toMatch(cause);
  expect(message).toContain("input.json");
});

test("a file that never ends is refused", async () => {
  await expect(readJson("the input", "@/dev/zero")).rejects.toThrow('"/dev/zero" is over 268435456 bytes');
});

test("a path that is not a file says what it is", async () => {
  await expect(readJson("the input", `@${folder}`)).rejects.toThrow("it is a folder");
  await expect(readJson("the input", `@${folder}/absent`)).rejects.toThrow("no such file");
});

test("bare words are told of JSON's double quotes", async () => {
  await expect(readJson("the input", "B ships late")).rejects.toThrow("a JSON string needs double quotes");
});

test("an argument that lost its quotes to the shell gets advice on quoting", async () => {
  await expect(readJson("the input", "{text:hi}")).rejects.toThrow(/"\{text:hi\}" is not JSON.*single quotes/);
});
