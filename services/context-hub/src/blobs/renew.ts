import { type BlobRef, checkBlobId, maxAttachments, ReachError } from "@agent-reach/protocol";
import { sql } from "kysely";
import { type Db, nowMs } from "../tables.ts";
import { refusalOf } from "./read.ts";

const maxRenewed = 2 * maxAttachments;

/** Starts the grace of those that are there anew, and gives their sizes by id. */
export async function touchBlobs(db: Db, namespace: string, ids: readonly string[]): Promise<Map<string, number>> {
  // Locked in one order, so that two calls with the same blobs cannot deadlock.
  const { rows } = await sql<{ id: string; size: number }>`
    update blobs set touched_at_ms = ${nowMs} where upload_id = any(array(
      select upload_id from blobs where namespace = ${namespace} and id = any(${ids}) and whole
      order by id for no key update
    ))
    returning id, size`.execute(db);
  return new Map(rows.map(({ id, size }) => [id, size]));
}

export async function renewBlobs(db: Db, namespace: string, blobs: readonly BlobRef[]): Promise<void> {
  if (blobs.length > maxRenewed) {
    throw new ReachError("TOO_LARGE", `${blobs.length} blobs were named, and the limit is ${maxRenewed}; ask in parts`);
  }
  const ids = blobs.map(({ id }) => id);
  for (const id of ids) checkBlobId(id);
  const refusal = refusalOf(namespace, blobs, await touchBlobs(db, namespace, ids));
  if (refusal) throw refusal;
}
