// Which entries match a query, and how well. Both follow from the entry's own terms and from the `Standard`, which a
// search sets once and carries from page to page; so no write can move an entry from one page to another.
import { type RawBuilder, sql } from "kysely";
import type { QueryWord } from "./query-words.ts";
import { rareHolders, sampleSize } from "./rarity.ts";
import { prominence } from "./terms.ts";
import { holds, tsqueryOf } from "./tsquery.ts";

export interface Standard {
  /** For each word of the query, what `countHolders` gave. */
  holders: number[];
  /** The votes that an entry's words must have. With 0, it must still hold one of the words. */
  needed: number;
}

/** Expressions of a row's `terms`. */
export interface Ranking {
  /** For the index: true of every match, and of few others. */
  candidate: RawBuilder<boolean>;
  matches: RawBuilder<boolean>;
  /** A whole number, so that it compares the same on every page. */
  score: RawBuilder<number>;
}

interface Voter {
  tsquery: string;
  votes: number;
}

/** A word that more of the sample hold is common. */
const commonHolders = sampleSize / 10;
const rareVotes = 4;
/** The ways to gather the votes are spelt out for the index only while they are few. */
const maxSpeltOutVoters = 6;
/** Two words, however slight their mention, count for more than one as rare in a summary. */
const points = { heading: 9, repeated: 7, mentioned: 6, passing: 5 };

/**
 * To be tried in turn, until one finds something: the worth of half the rare words, or of half the ordinary ones if that
 * is more; then that of a single rare word, which few entries have; then any word, which may mean ranking them all.
 */
export function standardsFor(holders: number[]): Standard[] {
  const votes = votesOf(holders).filter((_, at) => holders[at] !== 0);
  const half = (worth: number): number => worth * Math.ceil(votes.filter((given) => given === worth).length / 2);
  const strict = Math.max(half(rareVotes), half(1));
  const steps = votes.includes(rareVotes) && strict > rareVotes ? [strict, rareVotes] : [strict];
  // Otherwise any word is enough already.
  if (votes.some((given) => given < Math.min(...steps))) steps.push(0);
  return steps.map((needed) => ({ holders, needed }));
}

/** It gives nothing if no entry can match. */
export function rankingOf(words: readonly QueryWord[], { holders, needed }: Standard): Ranking | undefined {
  const counted = votesOf(holders).map((votes, at) => {
    const word = words[at] as QueryWord;
    return { word, count: holders[at] as number, tsquery: tsqueryOf(word), votes };
  });
  const held = counted.filter(({ count }) => count > 0).sort((a, b) => a.count - b.count);
  const voters = needed === 0 ? held : held.filter(({ votes }) => votes > 0);
  if (voters.length === 0 || sumOfVotes(voters) < needed) return undefined;

  const votes = voters.map(({ tsquery, votes }) => sql`(${holds(tsquery)})::int * ${sql.lit(votes)}`);
  const scores = held.map(({ word, count }) => sql`${pointsFor(word)} * ${sql.lit(weightOf(count))}`);
  return {
    candidate: holds(waysToGather(needed, voters, voters.length <= maxSpeltOutVoters)),
    matches: sql`${sql.join(votes, sql` + `)} >= ${sql.lit(needed)}`,
    score: sql`${sql.join(scores, sql` + `)}`,
  };
}

function votesOf(holders: readonly number[]): number[] {
  const commonVotes = holders.every((count) => count === 0 || count > commonHolders) ? 1 : 0;
  return holders.map((count) => {
    if (count > commonHolders) return commonVotes;
    return count <= rareHolders ? rareVotes : 1;
  });
}

function sumOfVotes(voters: readonly Voter[]): number {
  return voters.reduce((sum, { votes }) => sum + votes, 0);
}

/** Inverse document frequency: from 69, for a word that one entry holds, down to 7. */
function weightOf(holders: number): number {
  return Math.round(10 * Math.log(1 + sampleSize / holders));
}

function pointsFor(word: QueryWord): RawBuilder<number> {
  const cases = (["heading", "repeated", "mentioned"] as const).map(
    (level) => sql`when ${holds(tsqueryOf(word, prominence[level]))} then ${sql.lit(points[level])}`,
  );
  return sql`case when not ${holds(tsqueryOf(word))} then 0 ${sql.join(cases, sql` `)} else ${sql.lit(points.passing)} end`;
}

/** A `tsquery` for `needed` votes, by the rarest word that an entry holds; and if `exact`, by the others that it needs. */
function waysToGather(needed: number, voters: readonly Voter[], exact: boolean): string {
  const ways = voters.flatMap(({ tsquery, votes }, at) => {
    const rest = voters.slice(at + 1);
    if (votes + sumOfVotes(rest) < needed) return [];
    return exact && votes < needed ? `${tsquery} & ${waysToGather(needed - votes, rest, exact)}` : tsquery;
  });
  return `(${ways.join(" | ")})`;
}
