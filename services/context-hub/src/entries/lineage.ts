import type { Principal } from "@agent-reach/protocol";
import { type RawBuilder, sql } from "kysely";
import type { Db } from "../tables.ts";
import { lookUp } from "./look-up.ts";
import { inScope, type Placed, type Reader, readsAll } from "./scope.ts";

/** A `with` clause: `lineage` has the ids of an entry and its ancestors. `union` visits each once, by however many paths. */
export function withLineage(namespace: string, id: string): RawBuilder<unknown> {
  return sql`with recursive lineage (id) as (
    select ${id}::text collate "C"
    union
    select unnest(found.parent_ids) from lineage, ${lookUp(namespace, "lineage.id", sql`parent_ids`)}
  )`;
}

/**
 * Adds the lineage of its task's entry to a handler's scope. That costs a walk, which is spared if the only entries that
 * are `wanted` are in scope already.
 */
export async function readerOf(db: Db, principal: Principal, wanted?: readonly Placed[]): Promise<Reader> {
  const id = principal.attempt?.lineageId;
  if (!id || readsAll(principal) || wanted?.every((entry) => inScope(principal, entry))) return principal;
  const { rows } = await sql<{ ids: string }>`
    ${withLineage(principal.namespace, id)} select string_agg(id, ' ') as ids from lineage`.execute(db);
  return { ...principal, lineage: new Set(rows[0]?.ids.split(" ")) };
}
