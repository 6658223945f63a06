import type { Migration } from "@agent-reach/sql";

export type CleanUpTables = Record<never, never>;

export const cleanUpSchema: Migration = "";
