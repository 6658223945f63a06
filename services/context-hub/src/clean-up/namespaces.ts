import { sql } from "kysely";
import { type Db, nowMs } from "../tables.ts";

const pageNamespaces = 200;

/** Steps through an index from one namespace to the next, so it costs the same however much each has queued. */
export async function listDueNamespaces(db: Db, after: string): Promise<{ namespaces: string[]; next: string }> {
  const { rows } = await sql<{ name: string; due: boolean }>`
    with recursive namespaces (name) as (
      select ${after}::text collate "C"
      union all
      select least(
        (select min(namespace) from clean_up_queue where namespace > name),
        (select min(namespace) from closed_projects where namespace > namespaces.name and unqueued_below is not null)
      ) from namespaces where name is not null
    )
    select name,
      coalesce((select min(look_at_ms) from clean_up_queue where namespace = name) <= ${nowMs}, false)
        or exists (select from closed_projects where namespace = namespaces.name and unqueued_below is not null offset 0)
        as due
    from namespaces where name > ${after} limit ${pageNamespaces}`.execute(db);
  return {
    namespaces: rows.filter(({ due }) => due).map(({ name }) => name),
    next: rows[pageNamespaces - 1]?.name ?? "",
  };
}
