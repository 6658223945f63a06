import { createHash } from "node:crypto";
import { isId, quote, ReachError } from "@agent-reach/protocol";
import * as z from "zod/mini";
import type { Standard } from "./ranking.ts";
import { sampleSize } from "./rarity.ts";

/** Where a search goes on. It has no `seq`, whose gaps would count the entries that are hidden from the reader. */
export interface Cursor extends Standard, Place {}

/** Where an entry stands in the order. */
export interface Place {
  score: number;
  createdAtMs: number;
  id: string;
}

const cursorFormat = 1;
const fields = z.tuple([
  z.literal(cursorFormat),
  z.string(),
  z.array(z.int().check(z.gte(0), z.lte(sampleSize))),
  z.int32().check(z.gte(0)),
  z.int32(),
  z.int(),
  z.string().check(z.refine(isId)),
]);

/** Stands for all that must stay the same from page to page. */
export function fingerprintOf(search: unknown): string {
  const text = JSON.stringify(search, (_key, value) => (typeof value === "bigint" ? `${value}` : value));
  return createHash("sha256").update(text).digest("base64url").slice(0, 11);
}

export function writeCursor(fingerprint: string, { holders, needed, score, createdAtMs, id }: Cursor): string {
  return Buffer.from(JSON.stringify([cursorFormat, fingerprint, holders, needed, score, createdAtMs, id])).toString(
    "base64url",
  );
}

export function readCursor(page: string, fingerprint: string, wordCount: number): Cursor {
  const refusal = (why: string): ReachError => new ReachError("INVALID_ARGUMENT", `the page ${quote(page)} ${why}`);
  let read: z.infer<typeof fields>;
  try {
    read = fields.parse(JSON.parse(Buffer.from(page, "base64url").toString()));
  } catch {
    throw refusal(
      'is not one that this version of search gives; pass the whole "next" of the page before, or start again',
    );
  }
  const [, itsFingerprint, holders, needed, score, createdAtMs, id] = read;
  if (itsFingerprint !== fingerprint || holders.length !== wordCount) {
    throw refusal("belongs to another search; keep the query, the filters (times too) and the caller, or start again");
  }
  return { holders, needed, score, createdAtMs, id };
}
