// What a request and a capability are compared by. Nothing of it is stored, so these rules are free to change.
import { isUnspaced, partCamelCase, tokensOf, wordsOf } from "@agent-reach/service-kit/words";
import { isTelling, isVague } from "./common-words.ts";

const maxRequestTerms = 256;
/** Of a vague word, and of a Chinese character that stands alone. */
const weakWeight = 0.3;
/** Of a character within a Chinese word, which words of like meaning often share. */
const hintWeight = 0.2;

const maxStemmed = 20_000;

const stemmed = new Map<string, readonly string[]>();
const dictionary = new Intl.Segmenter("zh", { granularity: "word" });

export interface RequestTerm {
  /** The share of a telling word that it stands for. */
  weight: number;
  /** It orders the capabilities that fit, and makes none fit. */
  hint: boolean;
}

/**
 * A text's terms, and its length in words. Chinese gives every character and every pair, which needs no dictionary. A
 * word in camel case gives its parts and the whole, so "github" finds "GitHub".
 */
export function termsOf(text: string): { terms: string[]; length: number } {
  const terms = joinedWordsOf(text);
  let length = 0;
  for (const token of tokensOf(partCamelCase(text))) {
    if (isUnspaced(token)) {
      terms.push(...token, ...pairsOf(token));
      length += token.length / 2;
    } else {
      const words = tellingWordsOf(token);
      for (const word of words) terms.push(word);
      if (words.length > 0) length += 1;
    }
  }
  return { terms, length: Math.ceil(length) };
}

/** None if it has only stop words. */
export function requestTermsOf(request: string): Map<string, RequestTerm> {
  const terms = new Map<string, RequestTerm>();
  const add = (term: string, share: number): void => {
    const weight = isVague(term) ? Math.min(share, weakWeight) : share;
    const known = terms.get(term);
    if (known ? known.weight < weight : terms.size < maxRequestTerms) {
      terms.set(term, { weight, hint: weight === hintWeight });
    }
  };
  for (const token of tokensOf(partCamelCase(request)).filter(isTelling)) {
    if (isUnspaced(token)) addUnspaced(token, add);
    else for (const word of wordsOf(token)) add(word, 1);
  }
  for (const word of joinedWordsOf(request)) add(word, 1);
  return terms;
}

/** Stemming is most of the cost of indexing, and a catalog uses the same words over and over. */
function tellingWordsOf(token: string): readonly string[] {
  let words = stemmed.get(token);
  if (!words) {
    if (stemmed.size >= maxStemmed) stemmed.clear();
    words = isTelling(token) ? wordsOf(token) : [];
    stemmed.set(token, words);
  }
  return words;
}

function joinedWordsOf(text: string): string[] {
  return (text.match(/(?<![A-Za-z])[A-Z]*[a-z]+[A-Z][A-Za-z]*/g) ?? []).flatMap(wordsOf);
}

/** A dictionary splits the request, since a pair that straddles two words would pass for a rare one. */
function addUnspaced(run: string, add: (term: string, share: number) => void): void {
  const words = Array.from(dictionary.segment(run), ({ segment }) => (isTelling(segment) ? [...segment] : []));
  for (const [at, characters] of words.entries()) {
    const [first] = characters;
    if (first === undefined) continue;
    const pairs = pairsOf(characters.join(""));
    for (const pair of pairs) add(pair, characters.length / 2 / pairs.length);
    for (const character of characters) add(character, pairs.length > 0 ? hintWeight : weakWeight);
    if (pairs.length > 0) continue;
    // A character that is left over is often part of a term that the dictionary lacks.
    const [before, after] = [words[at - 1]?.at(-1), words[at + 1]?.[0]];
    if (before) add(before + first, weakWeight);
    if (after) add(first + after, weakWeight);
  }
}

function pairsOf(run: string): string[] {
  return wordsOf(run).slice(0, -1);
}
