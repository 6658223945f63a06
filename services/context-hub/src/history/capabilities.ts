import { matchesAny } from "@agent-reach/protocol";
import { sql } from "kysely";
import type { Db } from "../tables.ts";

/** Each is a search of its own. Where there are more, the newest rows are likely to have some of them. */
const maxNames = 32;
/** Of all namespaces, that begin as a pattern does. */
const maxVisited = 2_000;

/** The capabilities in history that the patterns match, since an index serves only names; undefined if there are many. */
export async function capabilitiesMatching(db: Db, patterns: readonly string[]): Promise<string[] | undefined> {
  const names = new Set(patterns.filter((pattern) => !pattern.includes("*")));
  const prefixes = patterns.flatMap((pattern) => /^([^*]*?)\.?\*/.exec(pattern)?.[1] ?? []);
  for (const prefix of new Set(prefixes)) {
    // Steps through the index from one name to the next.
    const { rows } = await sql<{ name: string }>`
      with recursive found (name) as (
        select min(capability) from task_history where capability >= ${prefix}
        union all
        select (select min(capability) from task_history where capability > name) from found
        where starts_with(name, ${prefix})
      )
      select name from found where starts_with(name, ${prefix}) limit ${maxVisited}`.execute(db);
    if (rows.length === maxVisited) return undefined;
    for (const { name } of rows) if (matchesAny(patterns, name)) names.add(name);
  }
  return names.size > maxNames ? undefined : [...names];
}
