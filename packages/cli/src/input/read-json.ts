import { createReadStream, ReadStream, statSync } from "node:fs";
import type { Readable } from "node:stream";
import { messageOf, payloadCeilingBytes, quote, ReachError } from "@agent-reach/protocol";

const fileProblems: Record<string, string> = {
  ENOENT: "there is no such file; check the path",
  EISDIR: "it is a folder; name a file",
  EACCES: "you have no permission to read it",
};

/** The JSON text that an argument gives: itself, `@file`, or `-` for stdin. Errors name `what`, and end in `advice`. */
export async function readJson(what: string, argument: string, advice: string = ""): Promise<string> {
  const source = sourceOf(what, argument);
  if (!source) return checkJson(`${what} ${quote(argument)}`, argument, quotingFor(argument) + advice);
  const nextStep = "give one JSON value, with double quotes, no comments and no trailing comma";
  return checkJson(source.what, await readText(source.what, source.stream), nextStep + advice);
}

/** The plain text that an argument gives, in the same three ways. */
export async function readString(what: string, argument: string): Promise<string> {
  const source = sourceOf(what, argument);
  return source ? readText(source.what, source.stream) : argument;
}

function sourceOf(what: string, argument: string): { what: string; stream: Readable } | undefined {
  if (argument === "-") return { what: `${what} on stdin`, stream: process.stdin };
  if (!argument.startsWith("@")) return undefined;
  const path = argument.slice(1);
  return { what: `${what} in ${JSON.stringify(path)}`, stream: createReadStream(path) };
}

function quotingFor(argument: string): string {
  const quoting = /^\s*[[{"']/.test(argument)
    ? `put its keys in double quotes and all of it in single quotes, as in '{"text":"hi"}'`
    : `a JSON string needs double quotes of its own, as in '"hi there"'`;
  return `${quoting}, or name a file as @input.json`;
}

/** All of a stream of UTF-8, without a byte-order mark. */
export async function readText(what: string, stream: Readable, maxBytes?: number): Promise<string> {
  return decode(what, await readBytes(what, stream, maxBytes));
}

export function readBytes(what: string, stream: Readable, maxBytes?: number): Promise<Buffer<ArrayBuffer>> {
  return readBounded(what, stream, maxBytes).catch((error) => {
    throw error instanceof ReachError ? error : cannotRead(what, error);
  });
}

export function cannotRead(what: string, error: NodeJS.ErrnoException): ReachError {
  return new ReachError(
    "INVALID_ARGUMENT",
    `cannot read ${what}: ${fileProblems[error.code ?? ""] ?? messageOf(error)}`,
  );
}

/** By default it stops past what any mesh takes. The mesh applies its own limit, which is usually lower. */
export async function readBounded(
  what: string,
  stream: Readable,
  maxBytes: number = payloadCeilingBytes,
): Promise<Buffer<ArrayBuffer>> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    // A file says how large it is, so one that is too large need not be read up to the limit.
    const stated = size === 0 && stream instanceof ReadStream && stream.path ? statSync(stream.path).size : 0;
    size += chunk.length;
    if (Math.max(size, stated) > maxBytes) {
      throw new ReachError(
        "TOO_LARGE",
        `${what} is over ${maxBytes} bytes, more than a mesh takes; send it in smaller parts`,
      );
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function decode(what: string, bytes: Buffer): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `${what} is not UTF-8 text; save it as UTF-8, not as UTF-16 or a code page`,
    );
  }
}

/** Gives the text without the white space round it. Within, every byte stays, so that no number is rounded. */
function checkJson(what: string, text: string, nextStep: string): string {
  if (text.trim() === "") throw new ReachError("INVALID_ARGUMENT", `${what} is empty; give a JSON value, such as {}`);
  try {
    JSON.parse(text.trim());
    return text.trim();
  } catch (error) {
    const cause = messageOf(error).replace(/\s+/g, " ");
    const position = /at position (\d+)$/.exec(cause)?.[1];
    const line = text.slice(0, text.search(/\S/) + Number(position)).split("\n").length;
    const where = position && text.includes("\n") ? `, on line ${line}` : "";
    throw new ReachError("INVALID_ARGUMENT", `${what} is not JSON (${cause}${where}); ${nextStep}`);
  }
}
