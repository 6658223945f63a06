import type { Migration } from "@agent-reach/sql";

export type BoardTables = Record<never, never>;

export const boardSchema: Migration = "";
