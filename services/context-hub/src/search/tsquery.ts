import { type RawBuilder, sql } from "kysely";
import type { QueryWord } from "./query-words.ts";

/** The text of a `tsquery` for the entries that hold the word; with `weight`, at that prominence. */
export function tsqueryOf({ terms, prefix }: QueryWord, weight: string = ""): string {
  const flags = (prefix ? "*" : "") + weight;
  // No term holds a quote or a backslash.
  return `(${terms.map((term) => `'${term}'${flags && `:${flags}`}`).join(" & ")})`;
}

export function holds(tsquery: string): RawBuilder<boolean> {
  return sql`terms @@ ${tsquery}::tsquery`;
}

/** In a subquery with `offset 0`, it unpacks a long entry's terms once, which each later test would otherwise do again. */
export const unpackedTerms: RawBuilder<unknown> = sql`terms || ''::tsvector as terms`;
