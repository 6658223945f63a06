import { isUtf8 } from "node:buffer";
import type { FileHandle } from "node:fs/promises";
import { messageOf, ReachError } from "@agent-reach/protocol";
import { splitLines } from "./files.ts";
import { checkHeader, type ExportRecord, invalid, Lines } from "./format.ts";
import { Structure } from "./structure.ts";

export interface ReadRecord {
  record: ExportRecord;
  /** From 1, as an editor counts. */
  line: number;
  bytes: number;
}

/** The largest entry fits, with every character escaped. */
const maxLineBytes = 8 * 1024 * 1024;

/** The same failure, as that of a line. */
export function atLine(name: string, line: number, error: unknown): unknown {
  if (!(error instanceof ReachError)) return error;
  return new ReachError(error.reason, `line ${line} of ${name}: ${error.message}`, { retryable: error.retryable });
}

/** Yields the records after the header, each once it is checked, and fails unless the trailer is the last. */
export async function* readRecords(name: string, file: FileHandle): AsyncGenerator<ReadRecord, void> {
  const [lines, structure] = [new Lines(), new Structure()];
  let line = 0;
  let place: "header" | "records" | "end" = "header";
  for await (const bytes of splitLines(file, maxLineBytes)) {
    line++;
    let record: ExportRecord;
    try {
      const text = textOf(bytes);
      if (text === "") continue;
      if (place === "end") throw invalid("there is more after the export's trailer; import each export by itself");
      const json = parse(text, place === "header");
      if (place === "header") {
        checkHeader(json);
        place = "records";
        continue;
      }
      record = lines.read(json);
      structure.accept(record, lines.summary);
      if (record.case === "end") place = "end";
    } catch (error) {
      throw atLine(name, line, error);
    }
    yield { record, line, bytes: bytes.length };
  }
  if (place === "header") throw invalid(`${name} is empty; give a file from "reach context export"`);
  if (place === "records") {
    throw atLine(
      name,
      line,
      invalid("the file ends here, with no trailer, so it was cut short; copy or export it again"),
    );
  }
}

/** Without the white space round it, which takes a carriage return and a byte-order mark too. */
function textOf(bytes: Buffer): string {
  if (bytes.length > maxLineBytes) {
    throw invalid(
      `the line is over ${maxLineBytes} bytes, as none in an export is; give a file from "reach context export"`,
    );
  }
  if (isUtf8(bytes) && !bytes.includes(0)) return bytes.toString().trim();
  throw invalid(
    'the line is not UTF-8 text: the file may be UTF-16, as from PowerShell\'s ">", or compressed, or cut short; ' +
      'export it again with "--out FILE"',
  );
}

function parse(text: string, first: boolean): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const cause = first ? "is no export" : "was cut short or edited";
    const rule = "an export has one JSON object on each line, and each line ends in LF or CRLF";
    throw invalid(`the line is not JSON (${messageOf(error)}), so the file ${cause} or was reformatted; ${rule}`);
  }
}
