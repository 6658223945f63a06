import type { Migration } from "@agent-reach/sql";

export const searchSchema: Migration = "";
