import type { Migration } from "@agent-reach/sql";

export type BlobTables = Record<never, never>;

export const blobSchema: Migration = "";
