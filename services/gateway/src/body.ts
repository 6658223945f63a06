import type { IncomingMessage } from "node:http";
import { checkJson, ReachError } from "@agent-reach/protocol";

/** JSON as it came, a form as an object of strings, and nothing as `null`. */
export async function readJson(request: IncomingMessage, maxBytes: number): Promise<string> {
  const { "content-type": type = "" } = request.headers;
  const text = (await readText(request, maxBytes)).trim();
  if (text === "") return "null";
  // `curl -d` calls any body a form.
  if (/^application\/x-www-form-urlencoded\b/i.test(type) && /^[^{["][^=]*=/.test(text)) {
    return JSON.stringify(Object.fromEntries(new URLSearchParams(text)));
  }
  checkJson("the body", text, maxBytes, "INVALID_ARGUMENT");
  return text;
}

/**
 * Refuses as soon as the limit is passed, and discards the rest as it comes. Hono's `bodyLimit` leaves that unread, so
 * the connection is later cut under whichever request a proxy has sent on it next. `grown` is told the size so far,
 * and may refuse too.
 */
export async function readText(
  request: IncomingMessage,
  maxBytes: number,
  grown?: (bytes: number) => void,
): Promise<string> {
  const { "content-encoding": encoding = "identity", "content-length": declared } = request.headers;
  if (encoding !== "identity") {
    throw new ReachError("INVALID_ARGUMENT", "the body has a Content-Encoding; send it uncompressed");
  }
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    checkBytes(Number(declared), maxBytes);
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      bytes += chunk.length;
      checkBytes(bytes, maxBytes);
      grown?.(bytes);
      chunks.push(chunk);
    }
  } finally {
    request.resume();
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new ReachError("INVALID_ARGUMENT", "the body is not UTF-8; send it in that encoding");
  }
}

function checkBytes(bytes: number, maxBytes: number): void {
  if (bytes > maxBytes) throw new ReachError("TOO_LARGE", `the body is over the limit of ${maxBytes} bytes; send less`);
}
