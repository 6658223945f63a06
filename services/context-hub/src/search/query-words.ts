import { isUnspaced, stopWords, tokensOf, wordsOf } from "@agent-reach/service-kit/words";

export const maxQueryBytes = 16 * 1024;
/** The most words of one query that count. */
export const maxQueryWords = 64;
/** More than a dictionary's word has; a longer run, as of Korean, is known by its start. */
const maxPairs = 8;

const dictionary = new Intl.Segmenter("zh", { granularity: "word" });

/** A word of a query. An entry holds it if it has all of `terms`, or with `prefix`, a term that begins with the one. */
export interface QueryWord {
  terms: string[];
  prefix: boolean;
}

/** The words to look for, each once. Stop words count only in a query that has no others. */
export function queryWordsOf(query: string): QueryWord[] {
  const tokens = tokensOf(query);
  const telling = tokens.flatMap((token) => (isUnspaced(token) ? split(token) : token)).filter(isTelling);
  const words = (telling.length > 0 ? telling : tokens).flatMap(toWords);
  return [...new Map(words.map((word) => [word.terms.join(" "), word])).values()].slice(0, maxQueryWords);
}

function isTelling(token: string): boolean {
  return !stopWords.has(token);
}

/**
 * A question in Chinese is split by a dictionary, since a pair that straddles two words would pass for a rare one.
 * A character that is left over is most often part of a name or a term, so it is paired with its neighbour.
 */
function split(run: string): string[] {
  if ([...run].length <= 2) return [run];
  const pieces = Array.from(dictionary.segment(run), ({ segment }) => (isTelling(segment) ? [...segment] : []));
  return pieces.flatMap((piece, at) => {
    if (piece.length !== 1) return piece.length === 0 ? [] : piece.join("");
    const before = pieces[at - 1]?.at(-1);
    return before ? before + piece[0] : piece[0] + (pieces[at + 1]?.[0] ?? "");
  });
}

function toWords(token: string): QueryWord[] {
  const terms = wordsOf(token);
  if (!isUnspaced(token)) return terms.map((term) => ({ terms: [term], prefix: false }));
  return [
    terms.length === 1 ? { terms, prefix: true } : { terms: terms.slice(0, -1).slice(0, maxPairs), prefix: false },
  ];
}
