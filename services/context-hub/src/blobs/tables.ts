import type { Migration } from "@agent-reach/sql";

export interface BlobTables {
  blobs: BlobsTable;
  blob_chunks: { upload_id: string; number: number; data: Buffer };
}

/** One upload. Several of the same bytes may be under way, and the first to finish becomes the blob. */
export interface BlobsTable {
  upload_id: string;
  namespace: string;
  id: string;
  size: number;
  /** All its chunks are there, and hash to its id. Until then only its uploader knows of it. */
  whole: boolean;
  /** When its grace began. */
  touched_at_ms: number;
}

// Chunks are not compressed: most large files are already, and trying costs more than writing them.
export const blobSchema: Migration = `
  create table blobs (
    touched_at_ms int8 not null,
    size int8 not null,
    whole boolean not null,
    upload_id text collate "C" primary key,
    namespace text collate "C" not null,
    id text collate "C" not null
  );
  create unique index blobs_by_id on blobs (namespace, id) where whole;
  create index blobs_unfinished on blobs (touched_at_ms) where not whole;
  create table blob_chunks (
    number int4 not null,
    upload_id text collate "C" not null references blobs on delete cascade,
    data bytea not null,
    primary key (upload_id, number)
  );
  alter table blob_chunks alter data set storage external`;
