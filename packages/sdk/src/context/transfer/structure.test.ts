import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { Lines } from "./format.ts";
import { Structure } from "./structure.ts";

const data = Buffer.from("abc");
const ref = { id: createHash("sha256").update(data).digest("hex"), size: 3 };
const blob = { case: "blob", value: ref };
const chunk = (value) => ({ case: "chunk", value });
const entry = (id, more = {}) => ({ case: "entry", value: { id, ...more } });
const board = { case: "board", value: { project: "p", revision: 2n } };
const change = (revision, version) => ({ case: "change", value: { key: "k", revision, version } });

/** As a program would write them whose checks of lines are right. */
function read(records) {
  const [writer, reader, structure] = [new Lines(), new Lines(), new Structure()];
  for (const record of records) structure.accept(reader.read(JSON.parse(writer.write(record))), reader.summary);
}

test.each([
  [[entry("a"), entry("b", { parentIds: ["a", "c"] })], 'without its parent "c"'],
  [[entry("a", { content: { attachments: [{ blob: ref }] } })], "without its blob"],
  [[blob, entry("a")], "lacks its last 3 bytes"],
  [[blob, chunk(Buffer.from("ab"))], "is 2 bytes, and must be 3"],
  [[blob, chunk(Buffer.from("abd"))], "another hash"],
  [[blob, chunk(data), chunk(data)], "belongs to no blob"],
  [[change(1n, 1n)], "not the next change"],
  [[board, change(1n, 1n), change(2n, 3n)], "does not follow version 2"],
  [[board, change(1n, 1n), entry("a")], "has 1 of its 2 changes"],
  [[entry("a"), { case: "end", value: { entries: 2 } }], "counts 2 entries, and the file has 1"],
])("records that do not hang together are refused: %$", (records, cause) => {
  expect(() => read(records)).toThrow(cause);
});

test("a line's check is made as the docs say, so that files stay readable", () => {
  const checkOf = (text) => createHash("sha256").update(text).digest("hex").slice(0, 16);
  const lines = new Lines();
  const first = checkOf('{"entry":{"author":"名","createdAtMs":"5","id":"a"}}');
  expect(JSON.parse(lines.write(entry("a", { author: "名", createdAtMs: 5n }))).check).toBe(first);
  expect(JSON.parse(lines.write(chunk(data))).check).toBe(checkOf(`${first}{"chunk":"YWJj"}`));
});
