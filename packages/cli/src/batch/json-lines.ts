import { isUtf8 } from "node:buffer";
import type { Readable } from "node:stream";
import { checkJson, hasReason, payloadCeilingBytes, ReachError } from "@agent-reach/protocol";
import { cannotRead } from "../input/read-json.ts";

export interface JsonLine {
  /** From 1, as an editor counts. */
  line: number;
  /** As it was written, less the white space round it. */
  json: string;
}

const [lineFeed, carriageReturn] = [0x0a, 0x0d];
const splitArray = `write one item on each line, as "jq -c '.[]'" does`;

/** Yields each value of a JSON Lines file, and throws at the first line that is not one. `file` names it in errors. */
export async function* readJsonLines(
  file: string,
  stream: Readable,
  maxBytes: number = payloadCeilingBytes,
): AsyncGenerator<JsonLine, void> {
  let line = 0;
  let values = 0;
  let last: JsonLine | undefined;
  for await (const { parts, length } of rawLines(file, stream, maxBytes)) {
    const where = `${file}:${++line}`;
    if (length > maxBytes) {
      const advice =
        values === 0 && /^\W{0,3}\[/.test(Buffer.concat(parts, 4).toString("latin1"))
          ? `if the file is a JSON array, ${splitArray}`
          : "send it in smaller parts";
      throw new ReachError(
        "TOO_LARGE",
        `${where}: the line is over ${maxBytes} bytes, more than a mesh takes; ${advice}`,
      );
    }
    const bytes = Buffer.concat(parts);
    if (!isUtf8(bytes) || bytes.includes(0)) {
      throw invalid(`${where}: the line is not UTF-8 text; save the file as UTF-8, not as UTF-16 or a code page`);
    }
    // This drops a byte-order mark too, also where files were joined.
    const json = bytes.toString().trim();
    if (json === "") continue;
    try {
      checkJson(`${where}: the line`, json, maxBytes, "INVALID_ARGUMENT");
    } catch (error) {
      throw hasReason(error, "INVALID_ARGUMENT")
        ? invalid(`${error.message}; ${adviceFor(json, values === 0)}`)
        : error;
    }
    values++;
    last = { line, json };
    yield last;
  }
  if (values === 1 && last?.json.startsWith("[")) {
    const advice = `to run each item, ${splitArray}; to run it as one input, use "reach call"`;
    throw invalid(`${file}:${last.line}: the whole file is one JSON array; ${advice}`);
  }
}

interface RawLine {
  parts: Buffer[];
  length: number;
}

/**
 * Lines as bytes, so that a fault of encoding has a line too, and a long one stays off the heap. One that is too long
 * is given as soon as that is known. Node's readline would hold it whole.
 */
async function* rawLines(file: string, stream: Readable, maxBytes: number): AsyncGenerator<RawLine, void> {
  let line: RawLine = { parts: [], length: 0 };
  const add = (part: Buffer): void => {
    line.parts.push(part);
    line.length += part.length;
  };
  let afterCr = false;
  try {
    for await (const read of stream as AsyncIterable<Buffer>) {
      // A CRLF may be cut in two.
      const chunk: Buffer = afterCr && read[0] === lineFeed ? read.subarray(1) : read;
      afterCr = chunk.at(-1) === carriageReturn;
      let from = 0;
      for (const { index, 0: end } of chunk.toString("latin1").matchAll(/\r\n?|\n/g)) {
        add(chunk.subarray(from, index));
        yield line;
        line = { parts: [], length: 0 };
        from = index + end.length;
      }
      add(chunk.subarray(from));
      if (line.length > maxBytes) break;
    }
  } catch (error) {
    throw cannotRead(JSON.stringify(file), error as NodeJS.ErrnoException);
  }
  yield line;
}

function adviceFor(json: string, first: boolean): string {
  if (first && /^\[(?!.*\]$)/s.test(json)) return `the file seems to be a JSON array; ${splitArray}`;
  if (json.startsWith("{") && !/\},?$/.test(json)) {
    return `it is cut short, or pretty-printed over several lines; write each value on one line, as "jq -c ." does`;
  }
  if (json.endsWith(",")) return "remove the comma at its end";
  return "give one JSON value on each line, with text in double quotes, and no comments or trailing commas";
}

function invalid(message: string): ReachError {
  return new ReachError("INVALID_ARGUMENT", message);
}
