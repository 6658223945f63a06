import { type BlobRef, checkBlobId, chunkBytes, quote, ReachError, saltBytes } from "@agent-reach/protocol";
import { shedDeadBuffers } from "@agent-reach/service-kit";
import { sql } from "kysely";
import type { Db } from "../tables.ts";

/** Enough to search by, and to show what a large content is about. */
const excerptBytes = 16 * 1024;

function noSuchBlob(namespace: string, id: string): ReachError {
  const advice = "upload it first: one that no task or entry refers to is removed after a while";
  return new ReachError("NOT_FOUND", `the blob ${id} is not in the namespace ${quote(namespace)}; ${advice}`);
}

/** What the hub stores of it. */
export function storedBytes({ size, unsaltedId }: BlobRef): number {
  return size + (unsaltedId ? saltBytes : 0);
}

/** The sizes of those that are there, by id. */
export async function findBlobs(db: Db, namespace: string, ids: readonly string[]): Promise<Map<string, number>> {
  if (ids.length === 0) return new Map();
  const { rows } = await sql<{ id: string; size: number }>`
    select id, size from blobs where namespace = ${namespace} and id = any(${ids}) and whole`.execute(db);
  return new Map(rows.map(({ id, size }) => [id, size]));
}

/** The error for the first that is not among those `found`, or has another size. */
export function refusalOf(
  namespace: string,
  blobs: readonly BlobRef[],
  found: ReadonlyMap<string, number>,
): ReachError | undefined {
  for (const blob of blobs) {
    const size = found.get(blob.id);
    if (size === undefined) return noSuchBlob(namespace, blob.id);
    if (size !== storedBytes(blob)) {
      const message = `the blob ${blob.id} is ${size} bytes, and is named as ${storedBytes(blob)}; give its true size`;
      return new ReachError("INVALID_ARGUMENT", message);
    }
  }
  return undefined;
}

export async function readChunk(
  db: Db,
  namespace: string,
  id: string,
  number: number,
): Promise<{ data: Buffer; size: number }> {
  checkBlobId(id);
  shedDeadBuffers();
  const { rows } = await sql<{ size: number; data: Buffer | null }>`
    select size, (select data from blob_chunks where upload_id = blobs.upload_id and number = ${number}::int8)
    from blobs where namespace = ${namespace} and id = ${id} and whole`.execute(db);
  if (!rows[0]) throw noSuchBlob(namespace, id);
  const { size, data } = rows[0];
  if (!data && number > 0) {
    const message = `the blob ${id} is ${size} bytes, in chunks of ${chunkBytes} from 0, and so has no chunk ${number}`;
    throw new ReachError("INVALID_ARGUMENT", message);
  }
  return { data: data ?? Buffer.alloc(0), size };
}

/** The start of a blob of text, cut between characters. Empty if it is not there. */
export async function readExcerpt(db: Db, namespace: string, blob: BlobRef): Promise<string> {
  const { rows } = await sql<{ start: Buffer }>`
    select substring(data from ${1 + storedBytes(blob) - blob.size}::int for ${excerptBytes}::int) as start
    from blobs join blob_chunks using (upload_id)
    where namespace = ${namespace} and id = ${blob.id} and whole and number = 0`.execute(db);
  return new TextDecoder().decode(rows[0]?.start, { stream: true });
}
