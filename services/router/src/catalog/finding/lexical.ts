// BM25F. Every statistic is counted over the capabilities being ranked, so no other can move a score.
import type { RequestTerm } from "./terms.ts";
import { countIn, fieldCount, type WordIndex } from "./word-index.ts";

const k1 = 1.2;
const b = 0.75;
const fieldWeights = [2, 1, 1];
/** Rarity is counted as if these many more lacked the term. Or a word that all of three share would count for nothing. */
const unseenCapabilities = 100;

/** For each capability, in units of the request's own length as a vector, which makes requests comparable. */
export interface WordScores {
  /** About 0.5 for a request of one word that a description has. It has no upper bound. */
  strength: Float64Array;
  /** How much of the request the capability has, however long its texts are. 1 for that request. */
  coverage: Float64Array;
}

export function wordScores(
  request: ReadonlyMap<string, RequestTerm>,
  index: WordIndex,
  slots: readonly number[],
): WordScores {
  const total = slots.length;
  const places = new Int32Array(index.size).fill(-1);
  for (const [place, slot] of slots.entries()) places[slot] = place;
  const worths = fieldWeights.map((weight, field) => occurrenceWorths(index, slots, field, weight));
  const [strength, coverage] = [new Float64Array(total), new Float64Array(total)];
  const [frequency, likest] = [new Float64Array(total), new Float64Array(total)];
  let squares = 0;

  for (const [term, { weight, hint }] of request) {
    const holders: number[] = [];
    for (const { likeness, pairs } of index.postingsOf(term)) {
      for (let at = 0; at < pairs.length; at += 2) {
        const place = places[pairs[at] as number] as number;
        if (place < 0) continue;
        if (likest[place] === 0) holders.push(place);
        likest[place] = Math.max(likest[place] as number, likeness);
        frequency[place] =
          (frequency[place] as number) + likeness * frequencyOf(pairs[at + 1] as number, worths, place);
      }
    }
    const worth = weight * rarity(holders.length, total);
    squares += worth ** 2;
    for (const place of holders) {
      const [often, likeness] = [frequency[place] as number, likest[place] as number];
      strength[place] = (strength[place] as number) + (worth * often) / (often + k1);
      if (!hint) coverage[place] = (coverage[place] as number) + worth * likeness;
      frequency[place] = likest[place] = 0;
    }
  }
  const length = Math.sqrt(squares) || 1;
  return { strength: strength.map((sum) => sum / length), coverage: coverage.map((sum) => sum / length) };
}

function frequencyOf(counts: number, worths: readonly Float64Array[], place: number): number {
  let sum = 0;
  for (let field = 0; field < fieldCount; field++) sum += countIn(counts, field) * (worths[field]?.[place] as number);
  return sum;
}

/** A term that nobody has counts as the rarest that somebody has. */
function rarity(holders: number, total: number): number {
  return Math.log((total + unseenCapabilities + 1) / (Math.max(holders, 1) + 0.5));
}

/** What one occurrence in the field is worth to each capability: the less, the longer its text is. */
function occurrenceWorths(index: WordIndex, slots: readonly number[], field: number, weight: number): Float64Array {
  const lengths = slots.map((slot) => index.lengths[slot * fieldCount + field] as number);
  const usual = medianOf(lengths.filter((length) => length > 0));
  return new Float64Array(lengths).map((length) => weight / (1 - b + (b * length) / usual));
}

/** Not the mean, which one stuffed text would raise in its own favour. Lengths are small, so they are counted. */
function medianOf(lengths: readonly number[]): number {
  const tally = new Uint32Array(lengths.reduce((most, length) => Math.max(most, length), 1) + 1);
  for (const length of lengths) tally[length] = (tally[length] as number) + 1;
  let seen = 0;
  for (const [length, count] of tally.entries()) {
    seen += count;
    if (count > 0 && 2 * seen >= lengths.length) return length;
  }
  return 1;
}
