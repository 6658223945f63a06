import type { IncomingMessage } from "node:http";
import { parsePayload, ReachError } from "@agent-reach/protocol";

/** JSON as it came, a form as an object of strings, and nothing as `null`. */
export async function readJson(request: IncomingMessage, maxBytes: number): Promise<string> {
  const { "content-type": type = "", "content-encoding": encoding = "identity" } = request.headers;
  if (encoding !== "identity") {
    throw new ReachError("INVALID_ARGUMENT", "the body has a Content-Encoding; send it uncompressed");
  }
  const text = decode(await readBytes(request, maxBytes)).trim();
  if (text === "") return "null";
  // `curl -d` calls any body a form.
  if (/^application\/x-www-form-urlencoded\b/i.test(type) && /^[^{["][^=]*=/.test(text)) {
    return JSON.stringify(Object.fromEntries(new URLSearchParams(text)));
  }
  parsePayload("the body", text, maxBytes, "INVALID_ARGUMENT");
  return text;
}

/**
 * Refuses as soon as the limit is passed, and discards the rest as it comes. Hono's `bodyLimit` leaves that unread, so
 * the connection is later cut under whichever request a proxy has sent on it next.
 */
async function readBytes(request: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    if (bytes > maxBytes) break;
    chunks.push(chunk);
  }
  if (bytes <= maxBytes) return Buffer.concat(chunks);
  request.resume();
  throw new ReachError("TOO_LARGE", `the body is over the limit of ${maxBytes} bytes; send less`);
}

function decode(bytes: Buffer): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new ReachError("INVALID_ARGUMENT", "the body is not UTF-8; send JSON or a form in that encoding");
  }
}
