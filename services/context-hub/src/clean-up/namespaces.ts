import { type RawBuilder, sql } from "kysely";
import { type Db, nowMs } from "../tables.ts";

const pageNamespaces = 200;

/** Steps through the indexes from one namespace to the next, so it costs the same however much each has queued. */
export async function listDueNamespaces(db: Db, after: string): Promise<{ namespaces: string[]; next: string }> {
  const queues = [
    sql`(select namespace, look_at_ms from clean_up_entries) queue`,
    sql`(select namespace, look_at_ms from clean_up_blobs) queue`,
    sql`(select namespace, 0 as look_at_ms from closed_projects where unqueued_below is not null) queue`,
  ];
  const leastOf = (column: RawBuilder<unknown>, where: RawBuilder<boolean>): RawBuilder<unknown> =>
    sql`least(${sql.join(queues.map((queue) => sql`(select ${column} from ${queue} where ${where} order by 1 limit 1)`))})`;
  const { rows } = await sql<{ name: string; due: boolean }>`
    with recursive namespaces (name) as (
      select ${after}::text collate "C"
      union all
      select ${leastOf(sql`namespace`, sql`namespace > name`)} from namespaces where name is not null
    )
    select name, ${leastOf(sql`look_at_ms`, sql`namespace = name`)} <= ${nowMs} as due
    from namespaces where name > ${after} limit ${pageNamespaces}`.execute(db);
  return {
    namespaces: rows.filter(({ due }) => due).map(({ name }) => name),
    next: rows[pageNamespaces - 1]?.name ?? "",
  };
}
