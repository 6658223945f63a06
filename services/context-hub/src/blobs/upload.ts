import { createHash, randomUUID } from "node:crypto";
import {
  type BlobRef,
  checkBlobId,
  checkId,
  checkPayloadBytes,
  chunkBytes,
  type Limits,
  quote,
  ReachError,
} from "@agent-reach/protocol";
import { shedDeadBuffers } from "@agent-reach/service-kit";
import { sql } from "kysely";
import { failedWith } from "../sql-state.ts";
import { type Db, nowMs } from "../tables.ts";
import { refusalOf, storedBytes } from "./read.ts";
import { touchBlobs } from "./renew.ts";

/** Gives the upload's id, or nothing if the blob is there already. */
export async function startUpload(
  db: Db,
  namespace: string,
  blob: BlobRef,
  { maxPayloadBytes }: Limits,
): Promise<string | undefined> {
  checkBlobId(blob.id);
  checkPayloadBytes("the blob", blob.size, maxPayloadBytes);
  const found = await touchBlobs(db, namespace, [blob.id]);
  if (found.size > 0) {
    const refusal = refusalOf(namespace, [blob], found);
    if (refusal) throw refusal;
    return undefined;
  }
  const uploadId = randomUUID();
  await db
    .insertInto("blobs")
    .values({
      upload_id: uploadId,
      namespace,
      id: blob.id,
      size: storedBytes(blob),
      whole: false,
      touched_at_ms: nowMs,
    })
    .execute();
  return uploadId;
}

/** A chunk never changes once it is written, so what `finishUpload` has hashed is what will be read. */
export async function writeChunk(
  db: Db,
  namespace: string,
  uploadId: string,
  number: number,
  data: Uint8Array,
): Promise<void> {
  const upload = await touchUpload(db, namespace, uploadId);
  if (!upload) throw noSuchUpload(uploadId);
  const expected = Math.min(chunkBytes, upload.size - number * chunkBytes);
  if (expected <= 0 || data.length !== expected) {
    const fault = expected <= 0 ? "is past the end" : `is ${data.length} bytes, and must be ${expected}`;
    const rule = `a blob of ${upload.size} bytes goes in chunks of ${chunkBytes}, numbered from 0`;
    throw new ReachError("INVALID_ARGUMENT", `chunk ${number} ${fault}: ${rule}`);
  }
  shedDeadBuffers();
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  try {
    await sql`
      insert into blob_chunks (upload_id, number, data) values (${uploadId}, ${number}, ${bytes})
      on conflict do nothing`.execute(db);
  } catch (error) {
    throw failedWith(error, "foreignKeyViolation") ? noSuchUpload(uploadId) : error;
  }
}

export async function finishUpload(db: Db, namespace: string, uploadId: string, id: string): Promise<void> {
  checkBlobId(id);
  const upload = await touchUpload(db, namespace, uploadId);
  if (upload && upload.id !== id) {
    throw new ReachError("INVALID_ARGUMENT", `the upload ${quote(uploadId)} is of the blob ${upload.id}, not of ${id}`);
  }
  if (upload && !upload.whole) {
    const hash = await hashOf(db, uploadId, upload.size);
    if (hash !== id || !(await makeWhole(db, uploadId))) {
      await sql`delete from blobs where upload_id = ${uploadId} and not whole`.execute(db);
    }
    if (hash !== id && hash !== undefined) {
      const message = `the bytes that were sent as the blob ${id} have the SHA-256 ${hash}, and were dropped`;
      throw new ReachError("INVALID_ARGUMENT", `${message}; start another upload`);
    }
  }
  // Whichever upload made it, the blob is there now.
  if ((await touchBlobs(db, namespace, [id])).size === 0) throw noSuchUpload(uploadId);
}

async function touchUpload(
  db: Db,
  namespace: string,
  uploadId: string,
): Promise<{ id: string; size: number; whole: boolean } | undefined> {
  checkId("the upload", uploadId);
  return db
    .updateTable("blobs")
    .set({ touched_at_ms: nowMs })
    .where("upload_id", "=", uploadId)
    .where("namespace", "=", namespace)
    .returning(["id", "size", "whole"])
    .executeTakeFirst();
}

/** A chunk at a time, so that other calls have their turns at the database. Nothing if the upload went meanwhile. */
async function hashOf(db: Db, uploadId: string, size: number): Promise<string | undefined> {
  const hash = createHash("sha256");
  const count = Math.ceil(size / chunkBytes);
  for (let number = 0; number < count; number++) {
    const { rows } = await sql<{ data: Buffer | null }>`
      select (select data from blob_chunks where upload_id = blobs.upload_id and number = ${number})
      from blobs where upload_id = ${uploadId}`.execute(db);
    if (!rows[0]) return undefined;
    if (!rows[0].data) {
      const message = `the upload ${quote(uploadId)} has ${count} chunks, and lacks chunk ${number}`;
      throw new ReachError("INVALID_ARGUMENT", `${message}; write that, and finish again`);
    }
    hash.update(rows[0].data);
    shedDeadBuffers();
  }
  return hash.digest("hex");
}

/** False if another upload of the same bytes finished first. */
async function makeWhole(db: Db, uploadId: string): Promise<boolean> {
  try {
    await sql`update blobs set whole = true, touched_at_ms = ${nowMs} where upload_id = ${uploadId}`.execute(db);
    return true;
  } catch (error) {
    if (failedWith(error, "uniqueViolation")) return false;
    throw error;
  }
}

function noSuchUpload(uploadId: string): ReachError {
  const message = `the upload ${quote(uploadId)} was never started, or stood still for so long that it was removed`;
  return new ReachError("NOT_FOUND", `${message}; start another`);
}
