export type { Migration, Sql } from "./sql.ts";
