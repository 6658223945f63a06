export { type FolderLock, lockFolder } from "./folder-lock.ts";
export { openPglite } from "./pglite.ts";
export { openPostgres } from "./postgres.ts";
export type { Migration, Sql } from "./sql.ts";
