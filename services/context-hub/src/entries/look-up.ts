import { type RawBuilder, sql } from "kysely";
import { inNamespaceByKey } from "../tables.ts";

/**
 * For a `from` list: the entry whose id an earlier item gives, as `found`. Unlike a join it is always one lookup by
 * key: the planner cannot know how many ids will come, and might otherwise scan the table again and again.
 */
export function lookUp(namespace: string, idColumn: string, columns: RawBuilder<unknown>): RawBuilder<unknown> {
  return sql`lateral (
    select ${columns} from context_entries where id = ${sql.ref(idColumn)} and ${inNamespaceByKey(namespace)} limit 1
  ) found`;
}
