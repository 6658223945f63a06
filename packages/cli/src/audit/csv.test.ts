import { JsonText } from "@agent-reach/sdk/verbatim";
import { expect, test } from "vitest";
import { csvHeading, csvRow } from "./csv.ts";

const line = { at: new Date(0), kind: "task", outcome: "failed", id: "a", count: 1 };

test.each([
  ["=1+1", `"'=1+1"`],
  [" @SUM(A1)", `"' @SUM(A1)"`],
  ["-2+3", `"'-2+3"`],
  ["0012", `"'0012"`],
  ["12e4567890123456", `"'12e4567890123456"`],
  ["a;=1", `"a;=1"`],
  ['说 "a",\nb', `"说 ""a"",\nb"`],
])("%j stays text in a spreadsheet", (identity, cell) => {
  expect(csvRow({ ...line, identity })).toBe(
    `"1970-01-01T00:00:00.000Z","task",${cell},,,,"failed",,,,,,,,"a",,,,,1,\r\n`,
  );
});

test("the heading has a byte order mark, a payload keeps its digits, and no cell is too long for Excel", () => {
  expect(csvHeading).toMatch(/^\ufeffat,kind,.*\r\n$/);
  const row = csvRow({
    ...line,
    arguments: new JsonText("[18446744073709551617]"),
    result: new JsonText(`[${"1,".repeat(40_000)}1]`),
  });
  expect(row).toContain('"[18446744073709551617]"');
  expect(row.length).toBeLessThan(32_767);
});
