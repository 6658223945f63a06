// Payloads that name blobs, and the one string in which services keep any payload.
import { ReachError } from "./errors.ts";
import { AttachmentKind } from "./gen/agentreach/task/v1/task_pb.ts";
import { type Limits, maxAttachments, maxReferenceBytes } from "./limits.ts";
import { checkName, quote } from "./names.ts";
import { type Malformed, parsePayload, toPayload } from "./payload.ts";

// The messages of the same names in task.proto, as plain objects.

export interface BlobRef {
  id: string;
  size: number;
  unsaltedId?: string | undefined;
}

export interface JsonBlob {
  blob?: BlobRef | undefined;
  prefix?: string | undefined;
  suffix?: string | undefined;
}

export interface Attachment {
  pointer: string;
  blob?: BlobRef | undefined;
  kind: AttachmentKind;
  mediaType: string;
  name: string;
}

export interface PayloadData {
  body: { case: "json"; value: string } | { case: "blob"; value: JsonBlob } | { case: undefined; value?: undefined };
  attachments?: Attachment[] | undefined;
}

/** All of a payload but its inline JSON. It is stored as JSON. */
export interface Reference {
  v: number;
  json?: JsonBlob | undefined;
  attachments: Attachment[];
}

const format = 1;
/** No JSON text begins with it. */
const mark = "@";
const blobIdPattern = /^[0-9a-f]{64}$/;
const pointerPattern = /^(\/|$)(?!.*~(?![01]))/s;

/** Whether any of it is in a blob. */
export function namesBlobs(payload: PayloadData | undefined): boolean {
  return payload !== undefined && (payload.body.case === "blob" || Boolean(payload.attachments?.length));
}

/** Its inline JSON, which is `null` if the text is in a blob. */
export function inlineJsonOf(payload: PayloadData | undefined): string {
  return payload?.body.case === "json" ? payload.body.value : "null";
}

/** Every blob that it names, as often as it does. */
export function blobsOf({ body, attachments = [] }: PayloadData): BlobRef[] {
  return [...(body.case === "blob" ? [body.value] : []), ...attachments].map(({ blob }) => blob ?? { id: "", size: 0 });
}

export function checkBlobId(id: string): void {
  if (blobIdPattern.test(id)) return;
  const rule = "the SHA-256 of its bytes, as 64 lowercase hexadecimal digits";
  throw new ReachError("INVALID_ARGUMENT", `${quote(id)} is not a blob's id, which is ${rule}`);
}

export function checkPayloadBytes(what: string, bytes: number, maxPayloadBytes: number): void {
  if (bytes <= maxPayloadBytes) return;
  const advice = "send it in smaller parts, or raise REACH_MAX_PAYLOAD_BYTES";
  throw new ReachError("TOO_LARGE", `${what} is ${bytes} bytes, and the limit is ${maxPayloadBytes}; ${advice}`);
}

export function checkAttachmentCount(what: string, count: number): void {
  if (count <= maxAttachments) return;
  const message = `${what} holds ${count} files or runs of bytes, and the limit is ${maxAttachments}`;
  throw new ReachError("TOO_LARGE", `${message}; put them in an archive, or send them in parts`);
}

/** Checks all that can be without opening a blob. */
export function checkReference(
  what: string,
  payload: PayloadData,
  limits: Pick<Limits, "maxInlinePayloadBytes" | "maxPayloadBytes">,
  malformed: Malformed,
): void {
  const { body, attachments = [] } = payload;
  checkAttachmentCount(what, attachments.length);
  for (const { pointer, mediaType, name } of attachments) {
    if (!pointerPattern.test(pointer)) {
      const example = 'such as "/files/0", or "" for the whole value';
      throw new ReachError(
        malformed,
        `${what} has an attachment at ${quote(pointer)}; give a JSON Pointer, ${example}`,
      );
    }
    if (mediaType !== "") checkName(`a media type in ${what}`, mediaType);
    if (name.includes("\0")) throw new ReachError(malformed, `the file name ${quote(name)} in ${what} holds a NUL`);
  }
  let bytes = 0;
  for (const { id, size, unsaltedId } of blobsOf(payload)) {
    checkBlobId(id);
    if (unsaltedId) checkBlobId(unsaltedId);
    bytes += size;
  }
  checkPayloadBytes(what, bytes, limits.maxPayloadBytes);
  const described = Buffer.byteLength(referenceOf(payload));
  if (described > maxReferenceBytes) {
    const message = `the names and places of the blobs in ${what} take ${described} bytes, and the limit is ${maxReferenceBytes}`;
    throw new ReachError("TOO_LARGE", `${message}; shorten them, or send fewer`);
  }
  if (body.case === "json") parsePayload(what, body.value, limits.maxInlinePayloadBytes, malformed);
}

/** Equal payloads give equal text, on one line: keys, caches and repeats compare it. */
export function referenceOf({ body, attachments = [] }: PayloadData): string {
  const refOf = (blob: BlobRef | undefined): BlobRef | undefined =>
    blob && { id: blob.id, size: blob.size, unsaltedId: blob.unsaltedId || undefined };
  const { blob, prefix, suffix } = body.case === "blob" ? body.value : {};
  return JSON.stringify({
    v: format,
    json: blob && { blob: refOf(blob), prefix: prefix || undefined, suffix: suffix || undefined },
    attachments: attachments.map(({ pointer, blob, kind, mediaType, name }) => ({
      pointer,
      blob: refOf(blob),
      kind: kind || AttachmentKind.BLOB,
      mediaType,
      name,
    })),
  } satisfies Reference);
}

/** The inverse of `inlineJsonOf` and `referenceOf`. */
export function joinPayload(json: string, reference: string | null | undefined): PayloadData {
  if (!reference) return toPayload(json);
  const { v, json: blob, attachments } = JSON.parse(reference) as Reference;
  if (v > format) {
    throw new ReachError(
      "INTERNAL",
      `a payload is stored in format ${v}, and this release reads ${format}; upgrade it`,
    );
  }
  return { body: blob ? { case: "blob", value: blob } : { case: "json", value: json }, attachments };
}

/** A plain payload is its JSON, which must be checked before it is kept: only then can it not pass for a packed one. */
export function packPayload(payload: PayloadData | undefined): string {
  return payload && namesBlobs(payload)
    ? `${mark}${referenceOf(payload)}\n${inlineJsonOf(payload)}`
    : inlineJsonOf(payload);
}

export function isPacked(text: string): boolean {
  return text[0] === mark;
}

export function unpackPayload(text: string): PayloadData {
  if (!isPacked(text)) return toPayload(text);
  const end = text.indexOf("\n");
  return joinPayload(text.slice(end + 1), text.slice(mark.length, end));
}

/** Those that are `known`, and those of the blobs that a packed payload names, each once. */
export function blobIdsIn(text: string, known: readonly string[] = []): string[] {
  return [...new Set([...known, ...blobsOf(unpackPayload(text)).map(({ id }) => id)])];
}
