import { createHash, randomBytes, randomUUID } from "node:crypto";
import { chunkBytes, defaultLimits, saltBytes } from "@agent-reach/protocol";
import { BlobService } from "@agent-reach/protocol/blob";
import { ContextService } from "@agent-reach/protocol/context";
import { HistoryService } from "@agent-reach/protocol/history";
import { sql } from "kysely";
import { beforeEach, describe, expect, test } from "vitest";
import { removeAbandonedUploads, removeBlobs } from "./remove.ts";

const { startUpload, writeChunk, finishUpload, readChunk, renewBlobs } = BlobService.method;
const { writeEntries, getEntry, eraseEntry } = ContextService.method;
const graceMs = defaultLimits.blobGraceMs;

const refOf = (bytes) => ({ id: createHash("sha256").update(bytes).digest("hex"), size: bytes.length });
const chunksOf = (bytes) =>
  Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, number) => ({
    number,
    data: bytes.subarray(number * chunkBytes, (number + 1) * chunkBytes),
  }));
const refusal = (reason, message) => ({ reason, message: expect.stringMatching(message) });
const byReference = (blob) => ({ body: { case: "blob", value: { blob } } });

/** `hub` has `peer` and `db`. */
export function blobsSuite(hub) {
  describe("blobs", () => {
    const principal = { namespace: "", identity: "author" };
    beforeEach(() => {
      principal.namespace = randomUUID();
    });
    const call = (method, request, as) => hub.peer.unary(method, request, { principal: { ...principal, ...as } });
    async function upload(content, blob = refOf(Buffer.from(content))) {
      const { uploadId } = await call(startUpload, { blob });
      if (!uploadId) return blob;
      for (const chunk of chunksOf(Buffer.from(content)).reverse()) await call(writeChunk, { uploadId, ...chunk });
      await call(finishUpload, { uploadId, blobId: blob.id });
      return blob;
    }
    async function download(blobId, as) {
      const parts = [await call(readChunk, { blobId }, as)];
      while (parts.length * chunkBytes < parts[0].size)
        parts.push(await call(readChunk, { blobId, number: parts.length }));
      return Buffer.concat(parts.map(({ data }) => data));
    }
    const write = async (entry, as) => (await call(writeEntries, { entries: [entry] }, as)).results[0];
    const rows = async (query) => (await query.execute(hub.db)).rows;
    const uploads = () => rows(sql`select whole from blobs where namespace = ${principal.namespace}`);
    const outliveGrace = () =>
      rows(
        sql`update blobs set touched_at_ms = touched_at_ms - ${graceMs + 1} where namespace = ${principal.namespace}`,
      );

    test.each([0, 1, chunkBytes, chunkBytes + 1])("%i bytes come back, in their own namespace alone", async (size) => {
      const bytes = randomBytes(size);
      const blob = await upload(bytes);
      expect(refOf(await download(blob.id))).toEqual(blob);
      expect((await call(startUpload, { blob })).uploadId).toBe("");
      const elsewhere = { namespace: randomUUID() };
      await expect(download(blob.id, elsewhere)).rejects.toMatchObject(refusal("NOT_FOUND", blob.id));
      expect((await call(startUpload, { blob }, elsewhere)).uploadId).not.toBe("");
      await expect(call(readChunk, { blobId: blob.id, number: 2 ** 32 - 1 })).rejects.toThrow("has no chunk");
    });

    test("an upload cut halfway cannot be read or named, and goes after the grace", async () => {
      const bytes = randomBytes(chunkBytes + 5);
      const blob = refOf(bytes);
      const { uploadId } = await call(startUpload, { blob });
      await call(writeChunk, { uploadId, ...chunksOf(bytes)[0] });
      await expect(call(finishUpload, { uploadId, blobId: blob.id })).rejects.toThrow("lacks chunk 1");
      await expect(download(blob.id)).rejects.toMatchObject({ reason: "NOT_FOUND" });
      await expect(call(renewBlobs, { blobs: [blob] })).rejects.toMatchObject(refusal("NOT_FOUND", blob.id));
      expect((await write({ content: byReference(blob) })).error).toMatchObject(refusal("NOT_FOUND", blob.id));

      await removeAbandonedUploads(hub.db, graceMs);
      expect(await uploads()).toEqual([{ whole: false }]);
      await outliveGrace();
      while (await removeAbandonedUploads(hub.db, graceMs));
      expect(await uploads()).toEqual([]);
      expect(await rows(sql`select from blob_chunks where upload_id = ${uploadId}`)).toEqual([]);
      await expect(call(writeChunk, { uploadId, ...chunksOf(bytes)[1] })).rejects.toThrow("start another");
    });

    test("bytes that do not hash to their id are dropped, and spoil no honest upload", async () => {
      const blob = refOf(Buffer.from("right"));
      await expect(upload("wrong", blob)).rejects.toMatchObject(refusal("INVALID_ARGUMENT", /have the SHA-256/));
      expect(await uploads()).toEqual([]);
      expect(`${await download((await upload("right")).id)}`).toBe("right");
    });

    test("repeats change nothing, and uploads of the same bytes side by side store them once", async () => {
      const blob = refOf(Buffer.from("same"));
      const starts = await Promise.all([1, 2, 3].map(() => call(startUpload, { blob })));
      const finish = async ({ uploadId }) => {
        for (const text of ["same", "else"]) await call(writeChunk, { uploadId, data: Buffer.from(text) });
        for (const _ of [1, 2]) await call(finishUpload, { uploadId, blobId: blob.id });
      };
      await Promise.all(starts.map(finish));
      expect(await uploads()).toEqual([{ whole: true }]);
      expect(`${await download(blob.id)}`).toBe("same");
    });

    test("refuses a size past the limit, a malformed id, a wrong size and a misfit chunk", async () => {
      const { id } = await upload("abc");
      const { maxPayloadBytes } = defaultLimits;
      const start = (blob) => call(startUpload, { blob });
      await expect(start({ id, size: maxPayloadBytes + 1 })).rejects.toMatchObject(refusal("TOO_LARGE", /67108864/));
      await expect(start({ id: id.toUpperCase(), size: 3 })).rejects.toThrow("lowercase");
      await expect(start({ id, size: 4 })).rejects.toThrow("is 3 bytes, and is named as 4");
      const { uploadId } = await start({ id: "0".repeat(64), size: maxPayloadBytes });
      const data = Buffer.from("x");
      await expect(call(writeChunk, { uploadId, data })).rejects.toThrow("is 1 bytes, and must be 524288");
      await expect(call(writeChunk, { uploadId, number: 128, data })).rejects.toThrow("past the end");
      await expect(call(writeChunk, { uploadId, data }, { namespace: "other" })).rejects.toThrow("never started");
    });

    test("an entry keeps the start of its blob's text, and tells its id only to those who may see it", async () => {
      const blob = await upload(JSON.stringify("译".repeat(10_000)));
      await write({ id: "e", content: byReference(blob), visibleTo: {} });
      const read = async (as) => (await call(getEntry, { id: "e", allowHidden: true }, as)).entry;
      expect((await read()).content).toMatchObject(byReference(blob));
      expect((await read({ identity: "outsider" })).content).toBeUndefined();
      const stored = () =>
        rows(sql`select content, excerpt, blob_ids from context_entries where namespace = ${principal.namespace}`);
      expect(await stored()).toEqual([{ content: "null", excerpt: `"${"译".repeat(5461)}`, blob_ids: [blob.id] }]);
      await call(eraseEntry, { id: "e" });
      expect(await stored()).toEqual([{ content: "null", excerpt: null, blob_ids: null }]);
      expect((await read()).content.body).toEqual({ case: "json", value: "null" });
    });

    test("a repeat of an entry is judged by what its blobs hold, whatever their salt", async () => {
      const salted = async (text) => {
        const bytes = Buffer.concat([randomBytes(saltBytes), Buffer.from(text)]);
        const blob = { id: refOf(bytes).id, size: text.length, unsaltedId: refOf(Buffer.from(text)).id };
        return write({ id: "e", content: byReference(await upload(bytes, blob)) });
      };
      expect([(await salted("[1]")).duplicate, (await salted("[1]")).duplicate]).toEqual([false, true]);
      expect((await salted("[2]")).error).toMatchObject(refusal("IDEMPOTENCY_CONFLICT", /content/));
      expect(await rows(sql`select excerpt from context_entries where namespace = ${principal.namespace}`)).toEqual([
        { excerpt: "[1]" },
      ]);
    });

    test("only a blob that is past its grace and that nothing refers to is removed", async () => {
      const [entry, task, renewed, again, unused] = await Promise.all([..."12345"].map((text) => upload(text)));
      const ids = [entry, task, renewed, again, unused].map(({ id }) => id);
      const { namespace } = principal;
      expect(await removeBlobs(hub.db, namespace, ids, graceMs)).toEqual([]);
      await write({ id: "e", content: { attachments: [{ blob: entry }] } });
      const now = BigInt(Date.now());
      const tasks = [{ id: "t", blobIds: [task.id, entry.id] }, { id: "plain" }];
      await call(HistoryService.method.archiveTasks, {
        tasks: tasks.map((one) => ({ ...one, createdAtMs: now, endedAtMs: now })),
      });
      await outliveGrace();
      await call(renewBlobs, { blobs: [renewed] });
      await upload("4");
      expect(await removeBlobs(hub.db, namespace, ids, graceMs)).toEqual([unused.id]);
      await rows(sql`delete from task_history where namespace = ${namespace}`);
      expect(await removeBlobs(hub.db, namespace, ids, graceMs)).toEqual([task.id]);
    });

    test("an entry that races the removal of its blob is either refused or whole", async () => {
      const blobs = await Promise.all(Array.from({ length: 12 }, (_, n) => upload(`${n}`)));
      await outliveGrace();
      for (const blob of blobs) {
        const [{ error }, removed] = await Promise.all([
          write({ content: byReference(blob) }),
          removeBlobs(hub.db, principal.namespace, [blob.id], graceMs),
        ]);
        expect(error?.reason).toBe(removed.length > 0 ? "NOT_FOUND" : undefined);
      }
    });
  });
}
