import { isIPv4 } from "node:net";
import type { AuditLine } from "@agent-reach/sdk";
import { stringify } from "csv-stringify/sync";
import { toJsonLine } from "../output/json.ts";

const columns = [
  "at",
  "kind",
  "identity",
  "tokenId",
  "act",
  "capability",
  "outcome",
  "reason",
  "message",
  "arguments",
  "result",
  "attempts",
  "latencyMs",
  "traceId",
  "id",
  "parentId",
  "requester",
  "agent",
  "address",
  "count",
  "lastAt",
] as const satisfies readonly (keyof AuditLine)[];

/** Excel runs a longer cell over into the rows below. */
const maxCellLength = 32_000;
/** What a spreadsheet would take for a formula, or for a number and so round: an id such as `12e4567890123456` too. */
const notText = /^\s*[=+\-@＝＋－＠]|^[\t\r\n']|^\s*(\d[\d.,/: -]*(e[+-]?\d+)?%?|true|false)\s*$/i;
// Every text is quoted, since some locales split a row at semicolons.
const options = { record_delimiter: "windows", quoted_string: true } as const;

/** With the mark by which Excel knows UTF-8. */
export const csvHeading = stringify([columns], { record_delimiter: "windows", bom: true });

export function csvRow(line: AuditLine): string {
  return stringify([columns.map((column) => cellOf(line[column]))], options);
}

function cellOf(value: unknown): string | number | undefined {
  if (value === undefined || typeof value === "number") return value;
  if (value instanceof Date) return value.toISOString();
  const whole = typeof value === "string" ? value : toJsonLine(value);
  const text =
    whole.length > maxCellLength
      ? `${whole.slice(0, maxCellLength).replace(/[\ud800-\udbff]$/, "")}… (cut; --format jsonl gives all)`
      : whole;
  return notText.test(text) && !isIPv4(text) ? `'${text}` : text;
}
