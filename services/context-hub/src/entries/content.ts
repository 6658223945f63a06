// An entry's content, between the message that carries it and the columns that keep it.
import {
  type BlobRef,
  blobsOf,
  checkReference,
  inlineJsonOf,
  joinPayload,
  type Limits,
  namesBlobs,
  type PayloadData,
  parsePayload,
  referenceOf,
} from "@agent-reach/protocol";
import { readExcerpt } from "../blobs/read.ts";
import type { Db } from "../tables.ts";
import type { EntriesTable } from "./tables.ts";

type Content = Pick<EntriesTable, "content"> & Partial<Pick<EntriesTable, "reference">>;

const what = "the entry's content";

export function checkContent(payload: PayloadData | undefined, limits: Limits): void {
  if (payload && namesBlobs(payload)) checkReference(what, payload, limits, "INVALID_ARGUMENT");
  else parsePayload(what, inlineJsonOf(payload), limits.maxInlinePayloadBytes, "INVALID_ARGUMENT");
}

export function blobsIn({ content, reference }: Content): BlobRef[] {
  return reference ? blobsOf(joinPayload(content, reference)) : [];
}

/** Each upload of a salted blob has an id of its own, so those are compared by what they hold. */
export function sameContent(a: Content, b: Content): boolean {
  const unsalted = ({ content, reference }: Content): string => {
    const payload = joinPayload(content, reference);
    for (const blob of blobsOf(payload)) Object.assign(blob, { id: blob.unsaltedId ?? blob.id, unsaltedId: "" });
    return namesBlobs(payload) ? referenceOf(payload) : "";
  };
  return a.content === b.content && unsalted(a) === unsalted(b);
}

/** The start of the JSON text, if that is in a blob. */
export async function excerptOf(db: Db, namespace: string, { content, reference }: Content): Promise<string | null> {
  const { body } = joinPayload(content, reference);
  if (body.case !== "blob" || !body.value.blob) return null;
  // Nothing has checked that the blob is JSON, and Postgres takes no NUL.
  return `${body.value.prefix ?? ""}${await readExcerpt(db, namespace, body.value.blob)}`.replaceAll("\0", "");
}
