import { sql } from "kysely";
import type { Reader } from "../entries/scope.ts";
import { seenBy } from "../entries/visibility.ts";
import { type Db, inNamespaceByKey } from "../tables.ts";
import type { QueryWord } from "./query-words.ts";
import { holds, tsqueryOf, unpackedTerms } from "./tsquery.ts";

/** A word that this many entries hold, or fewer, is rare. */
export const rareHolders = 20;
/** How common the other words are is judged by this many of the newest entries. */
export const sampleSize = 1_000;
/** A longer entry holds nearly every word, so it says little of any, and is slow to read. */
const maxSampledBytes = 16 * 1024;

/**
 * For each word, how many entries hold it: exactly if it is rare, and otherwise how many of the sample do, but more than
 * `rareHolders`. Only what the reader can see is counted, so the database's own statistics are of no use. The sample
 * spares a common word the lookup in the index, whose cost grows with the entries that hold it.
 */
export async function countHolders(db: Db, reader: Reader, words: readonly QueryWord[]): Promise<number[]> {
  // How rare a word is matters only beside another.
  if (words.length < 2) return words.map(() => 1);
  const tsqueries = words.map((word) => tsqueryOf(word));
  const counts = tsqueries.map((tsquery) => sql`count(*) filter (where ${holds(tsquery)})`);
  // Told of the limit, the planner would scan the table in the hope of early matches; `materialized` hides it.
  const { rows } = await sql<{ holders: number }>`
    with newest as (
      select terms, bytes from context_entries where namespace = ${reader.namespace} and ${seenBy(reader)}
      order by created_at_ms desc, id desc limit ${sampleSize}
    ), sample as (
      select array[${sql.join(counts)}] as counts
      from (select ${unpackedTerms} from newest where bytes <= ${maxSampledBytes} offset 0) unpacked
    )
    select case when sampled > ${rareHolders} then sampled else (
      with holding as materialized (
        select from context_entries where terms @@ word and ${inNamespaceByKey(reader.namespace)} and ${seenBy(reader)}
      )
      select count(*) from (select from holding limit ${rareHolders + 1}) enough
    ) end as holders
    from sample, unnest(${tsqueries}::tsquery[], counts) with ordinality words (word, sampled, place)
    order by place`.execute(db);
  return rows.map(({ holders }) => holders);
}
