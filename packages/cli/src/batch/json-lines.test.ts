import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { readJsonLines } from "./json-lines.ts";

const maxBytes = 1024 * 1024;

async function read(content, chunkBytes = 65_536) {
  const bytes = Buffer.from(content);
  const starts = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, n) => n * chunkBytes);
  const chunks = starts.map((start) => bytes.subarray(start, start + chunkBytes));
  const lines = [];
  for await (const line of readJsonLines("in.jsonl", Readable.from(chunks, { objectMode: false }), maxBytes))
    lines.push(line);
  return lines;
}

const values = ['{"名": "值\u2028", "n": 1.0}', "[18446744073709551617]", '"text"'];
const clean = `${values.join("\n")}\n`;

test.each([
  ["nothing unusual", clean, [1, 2, 3]],
  ["a byte-order mark", `\uFEFF${clean}`, [1, 2, 3]],
  ["the marks of joined files", values.map((value) => `\uFEFF${value}\n`).join(""), [1, 2, 3]],
  ["CRLF", clean.replaceAll("\n", "\r\n"), [1, 2, 3]],
  ["CR", clean.replaceAll("\n", "\r"), [1, 2, 3]],
  ["no last newline", clean.trimEnd(), [1, 2, 3]],
  ["blank lines and indents", `\n${clean.replaceAll("\n", " \n\t\n  ")}`, [2, 4, 6]],
])("a file with %s gives its values and their lines, however it is cut into chunks", async (_, content, lines) => {
  const expected = values.map((json, index) => ({ line: lines[index], json }));
  expect(await read(content)).toEqual(expected);
  expect(await read(content, 1)).toEqual(expected);
});

const objects = [{ a: 1 }, { a: 2 }];

test.each([
  ["UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le"), /^in.jsonl:1: .*not as UTF-16/],
  ["UTF-16 with no mark", Buffer.from('{"a":1}\n', "utf16le"), /^in.jsonl:1: .*not as UTF-16/],
  ["a code page", Buffer.from('1\n"café"\n', "latin1"), /^in.jsonl:2: .*not UTF-8/],
  ["a JSON array", JSON.stringify(objects), /^in.jsonl:1: .*one JSON array.*jq -c/],
  ["a pretty-printed array", JSON.stringify(objects, null, 2), /^in.jsonl:1: .*a JSON array.*jq -c/],
  ["a long array", JSON.stringify(Array(200_000).fill(objects)), /^in.jsonl:1: .*over 1048576 bytes.*JSON array/],
  ["pretty-printed", `1\n${JSON.stringify(objects[0], null, 2)}`, /^in.jsonl:2: .*pretty-printed/],
  ["cut short", '{"a":1}\r\n\r\n{"a":', /^in.jsonl:3: .*cut short/],
  ["joined by commas", '{"a":1},\n{"a":2}', /^in.jsonl:1: .*remove the comma/],
  ["plain text", "1\nhello\n", /^in.jsonl:2: .*not JSON.*double quotes/],
  ["nested too deep", `1\n${"[".repeat(200)}${"]".repeat(200)}`, /^in.jsonl:2: .*nests deeper/],
])("a file that is %s is refused with its line and the cause", async (_, content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});

test("a line that never ends is refused", async () => {
  const endless = new Readable({ read: () => endless.push("1".repeat(65_536)) });
  await expect(readJsonLines("stdin", endless, maxBytes).next()).rejects.toMatchObject({ reason: "TOO_LARGE" });
});
