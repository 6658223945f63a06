// The journey that a value makes through a mesh, made in memory.
import { createHash } from "node:crypto";
import { defaultLimits, parsePayload } from "@agent-reach/protocol";
import { writePayload } from "../payloads/cargo.ts";
import { type Role, showPayload } from "../payloads/receive.ts";
import { JsonText } from "../values/json.ts";

/** Throws what the SDK or a router would. */
export function pack({ what, malformed }: Role, value: unknown): JsonText {
  const written = writePayload(what, value, defaultLimits, malformed);
  const packed = typeof written === "string" ? new JsonText(written) : written.value;
  parsePayload(what, packed.text, defaultLimits.maxPayloadBytes, malformed);
  return packed;
}

export function unpack(role: Role, packed: JsonText): unknown {
  return showPayload(JSON.parse, role, packed);
}

export async function digestOf({ text, attachments }: JsonText): Promise<string> {
  const hash = createHash("sha256").update(text);
  for (const { pointer, value } of attachments) {
    const bytes = value instanceof Blob ? new Uint8Array(await value.arrayBuffer()) : value;
    hash.update(JSON.stringify([pointer, bytes.length])).update(bytes);
  }
  return hash.digest("hex");
}
