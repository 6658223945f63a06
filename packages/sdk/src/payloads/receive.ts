import {
  type Attachment,
  type BlobRef,
  inlineJsonOf,
  type Malformed,
  messageOf,
  namesBlobs,
  type PayloadData,
  ReachError,
} from "@agent-reach/protocol";
import { AttachmentKind } from "@agent-reach/protocol/task";
import type { Connection } from "../connection/connection.ts";
import { attach, type Bytes } from "../values/attachments.ts";
import { JsonText, type ReadJson } from "../values/json.ts";
import type { Blobs, TransferOptions } from "./blobs.ts";

/** What a payload is: its name in errors, and their reason if it is not JSON. */
export interface Role {
  what: string;
  malformed: Malformed;
}

export const roles = {
  input: { what: "the input", malformed: "INVALID_INPUT" },
  output: { what: "the output", malformed: "INVALID_OUTPUT" },
  content: { what: "the entry's content", malformed: "INVALID_ARGUMENT" },
} satisfies Record<string, Role>;

/** Its text and its attachments, from wherever they are. */
export async function fetchPayload(
  blobs: Blobs,
  { what, malformed }: Role,
  payload: PayloadData,
  options: TransferOptions,
): Promise<JsonText> {
  const { body, attachments = [] } = payload;
  const fetchText = async (): Promise<string> => {
    if (body.case !== "blob") return inlineJsonOf(payload);
    const { blob, prefix = "", suffix = "" } = body.value;
    const bytes = await blobs.download(blob as BlobRef, options);
    try {
      return prefix + new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes) + suffix;
    } catch {
      throw new ReachError(
        malformed,
        `${what} is in the blob ${blob?.id}, which is not UTF-8; send bytes as an attachment`,
      );
    }
  };
  const fetchOne = async (one: Attachment) => ({
    pointer: one.pointer,
    value: bytesAs(one, await blobs.download(one.blob as BlobRef, options)),
  });
  const [text, attached] = await Promise.all([fetchText(), Promise.all(attachments.map(fetchOne))]);
  return new JsonText(text, attached);
}

function bytesAs({ kind, mediaType: type, name }: Attachment, bytes: Uint8Array<ArrayBuffer>): Bytes {
  if (kind === AttachmentKind.BYTES) return bytes;
  if (kind === AttachmentKind.BUFFER) return Buffer.from(bytes.buffer);
  return kind === AttachmentKind.FILE ? new File([bytes], name, { type }) : new Blob([bytes], { type });
}

/** What the user is given. No service has opened it, so it is checked even for one who takes it as text. */
export function showPayload(read: ReadJson, { what, malformed }: Role, { text, attachments }: JsonText): unknown {
  let shown: unknown;
  let parsed: unknown;
  try {
    shown = read(text);
    parsed = shown instanceof JsonText ? JSON.parse(text) : shown;
  } catch (error) {
    throw new ReachError(malformed, `${what} is not JSON: ${messageOf(error)}`);
  }
  const whole = attach(what, parsed, attachments, malformed);
  return shown instanceof JsonText ? new JsonText(text, attachments) : whole;
}

/** For where an await costs little. */
export async function receive(
  { blobs }: Connection,
  read: ReadJson,
  role: Role,
  payload: PayloadData | undefined,
  options: TransferOptions = {},
): Promise<unknown> {
  if (!payload || !namesBlobs(payload)) return read(inlineJsonOf(payload));
  return showPayload(read, role, await fetchPayload(blobs, role, payload, options));
}
