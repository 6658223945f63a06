import { ReachError } from "@agent-reach/protocol";
import { type RawBuilder, sql } from "kysely";
import { maxQueryBytes, queryWordsOf } from "../search/query-words.ts";
import { holds, tsqueryOf, unpackedTerms } from "../search/tsquery.ts";

/** Of a row of `context_entries`: for each word of the query, "1" if the entry has it and "0" if not. */
export function matchedWords(query: string): RawBuilder<string> {
  const bytes = Buffer.byteLength(query);
  if (bytes > maxQueryBytes) {
    throw new ReachError("TOO_LARGE", `the query is ${bytes} bytes; shorten it to ${maxQueryBytes}`);
  }
  const digits = queryWordsOf(query).map((word) => sql`(${holds(tsqueryOf(word))})::int`);
  if (digits.length === 0) return sql`''`;
  return sql`(select concat(${sql.join(digits)}) from (select ${unpackedTerms} offset 0) unpacked)`;
}

/** Weighs each word by its rarity among these entries, so one that they all have favours none. */
export function relevanceAmong(all: readonly string[]): (matched: string) => number {
  const weights = Array.from(all[0] ?? "", (_, word) => {
    const holders = all.reduce((sum, matched) => sum + Number(matched[word] === "1"), 0);
    return Math.log(all.length / holders);
  });
  return (matched) => weights.reduce((sum, weight, word) => (matched[word] === "1" ? sum + weight : sum), 0);
}
