import { createHash } from "node:crypto";
import {
  type Attachment,
  checkAttachmentCount,
  checkJson,
  checkPayloadBytes,
  checkReference,
  type Malformed,
  messageOf,
  type PayloadData,
  ReachError,
  toPayload,
} from "@agent-reach/protocol";
import { AttachmentKind } from "@agent-reach/protocol/task";
import type { RouterLimits } from "../connection/connection.ts";
import type { Attached, Bytes } from "../values/attachments.ts";
import { JsonText, serialize } from "../values/json.ts";
import type { Blobs, TransferOptions } from "./blobs.ts";

export type PayloadLimits = Pick<RouterLimits, "maxInlinePayloadBytes" | "maxPayloadBytes">;

/** Gives the JSON of a value that can travel inline. One past the limit is refused here, before any byte is sent. */
export function writePayload(
  what: string,
  value: unknown,
  limits: PayloadLimits,
  malformed: Malformed,
): string | Cargo {
  const { maxInlinePayloadBytes: most } = limits;
  const json = serialize(what, value, malformed);
  // A UTF-16 unit is at most three bytes, so short text needs no count.
  if (typeof json === "string" && (json.length * 3 <= most || Buffer.byteLength(json) <= most)) return json;
  const { text, attachments } = typeof json === "string" ? new JsonText(json) : json;
  const cargo = new Cargo(what, text, attachments, limits, malformed);
  // No service will open it, and `serialize` has checked only what it wrote itself.
  if (value instanceof JsonText) checkJson(what, text, limits.maxPayloadBytes, malformed);
  return cargo;
}

export interface Shipped {
  payload: PayloadData;
  /** Stands for the value in a default key: the same for the same value, whatever its salt. No JSON begins as it does. */
  digest: string;
}

/** A value of which some or all must go to the hub first. Nothing that its sender does afterwards changes it. */
export class Cargo {
  readonly value: JsonText;
  readonly bytes: number;
  readonly #what: string;
  readonly #malformed: Malformed;
  readonly #limits: PayloadLimits;
  readonly #inline: boolean;

  constructor(what: string, json: string, all: readonly Attached[], limits: PayloadLimits, malformed: Malformed) {
    const jsonBytes = Buffer.byteLength(json);
    this.bytes = all.reduce((sum, { value }) => sum + (value instanceof Blob ? value.size : value.length), jsonBytes);
    this.#inline = jsonBytes <= limits.maxInlinePayloadBytes;
    checkPayloadBytes(what, this.bytes - (this.#inline ? jsonBytes : 0), limits.maxPayloadBytes);
    checkAttachmentCount(what, all.length);
    this.value = new JsonText(
      json,
      all.map(({ pointer, value }) => ({ pointer, value: snapshot(value) })),
    );
    this.#limits = limits;
    this.#what = what;
    this.#malformed = malformed;
  }

  /** `secret` is as `Blobs.upload`'s. */
  async ship(blobs: Blobs, options: TransferOptions, secret = false): Promise<Shipped> {
    const [text, attachments] = await Promise.all([
      this.#inline ? undefined : blobs.upload(Buffer.from(this.value.text), secret, options),
      Promise.all(
        this.value.attachments.map(async ({ pointer, value }) => ({
          pointer,
          ...describe(value),
          blob: await blobs.upload(await this.#read(value), secret, options),
        })),
      ),
    ]);
    const body: PayloadData["body"] = text ? { case: "blob", value: { blob: text } } : toPayload(this.value.text).body;
    // What a router would refuse may not fit in a frame, and would break the stream for all.
    checkReference(this.#what, { body, attachments }, this.#limits, this.#malformed);
    const hash = createHash("sha256").update(text ? (text.unsaltedId ?? text.id) : this.value.text);
    for (const { blob, ...rest } of attachments) hash.update(JSON.stringify([rest, blob.unsaltedId ?? blob.id]));
    return { payload: { body, attachments }, digest: `#${hash.digest("hex")}` };
  }

  async #read(value: Bytes): Promise<Uint8Array> {
    try {
      return value instanceof Blob ? new Uint8Array(await value.arrayBuffer()) : value;
    } catch (cause) {
      const message = `a file in ${this.#what} cannot be read (${messageOf(cause)}); leave it as it is until it is sent`;
      throw new ReachError(this.#malformed, message, { cause });
    }
  }
}

function snapshot(value: Bytes): Bytes {
  if (value instanceof Blob) return value;
  return Buffer.isBuffer(value) ? Buffer.from(value) : new Uint8Array(value);
}

function describe(value: Bytes): Pick<Attachment, "kind" | "mediaType" | "name"> {
  if (value instanceof File) return { kind: AttachmentKind.FILE, mediaType: value.type, name: value.name };
  if (value instanceof Blob) return { kind: AttachmentKind.BLOB, mediaType: value.type, name: "" };
  return { kind: Buffer.isBuffer(value) ? AttachmentKind.BUFFER : AttachmentKind.BYTES, mediaType: "", name: "" };
}
