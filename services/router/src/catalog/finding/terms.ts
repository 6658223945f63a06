// What a request and a capability are compared by. Nothing of it is stored, so these rules are free to change.
import { isUnspaced, partCamelCase, stopWords, tokensOf, wordsOf } from "@agent-reach/service-kit/words";

/** The most terms of one request that count. */
const maxRequestTerms = 256;
/** A Chinese character says less than a word: by itself, and still less as a part of one. */
const loneCharacterWeight = 0.5;
const partWeight = 0.2;

/** Beside the stop words of any question, those with which people ask for work. */
const fillers = new Set(
  `all am both each few get give got hello help hey hi just kindly let like may might more most must need no now off ok
  okay once only other out over own same such thank thanks too up very want while yes
  帮 帮我 帮忙 帮助 给 给我 想 我想 想要 我要 需要 可以 能否 能不能 可不可以 麻烦 谢谢 你好 您好 您 一些 一份 下 一 为 以 将 并 不 没 没有
  到 去 来 着 过 得 地 之 其 而 但 还 又 再 让 向 于 呀 嘛 啥 好`.split(/\s+/),
);

const dictionary = new Intl.Segmenter("zh", { granularity: "word" });

const isTelling = (token: string): boolean => !stopWords.has(token) && !fillers.has(token);

/** A text's terms, and its length in words. Chinese gives every character and every pair, which needs no dictionary. */
export function termsOf(text: string): { terms: string[]; length: number } {
  const terms: string[] = [];
  let length = 0;
  for (const token of tokensOf(partCamelCase(text))) {
    if (isUnspaced(token)) {
      terms.push(...token, ...pairsOf(token));
      length += token.length / 2;
    } else if (isTelling(token)) {
      terms.push(...wordsOf(token));
      length += 1;
    }
  }
  return { terms, length };
}

/** A request's terms, each with the share of a word that it stands for. None if it has only stop words. */
export function requestTermsOf(request: string): Map<string, number> {
  const weights = new Map<string, number>();
  const add = (term: string, weight: number): void => {
    if (weights.size < maxRequestTerms) weights.set(term, Math.max(weight, weights.get(term) ?? 0));
  };
  for (const token of tokensOf(partCamelCase(request)).filter(isTelling)) {
    if (isUnspaced(token)) addUnspaced(token, add);
    else for (const word of wordsOf(token)) add(word, 1);
  }
  return weights;
}

/** A dictionary splits the request, since a pair that straddles two words would pass for a rare one. */
function addUnspaced(run: string, add: (term: string, weight: number) => void): void {
  const words = Array.from(dictionary.segment(run), ({ segment }) => (isTelling(segment) ? [...segment] : []));
  for (const [at, characters] of words.entries()) {
    const [first] = characters;
    if (first === undefined) continue;
    if (characters.length > 1) {
      for (const pair of pairsOf(characters.join(""))) add(pair, characters.length / 2 / (characters.length - 1));
      for (const character of characters) add(character, partWeight);
      continue;
    }
    add(first, loneCharacterWeight);
    // One that is left over is often part of a term that the dictionary lacks.
    const [before, after] = [words[at - 1]?.at(-1), words[at + 1]?.[0]];
    if (before) add(before + first, loneCharacterWeight);
    if (after) add(first + after, loneCharacterWeight);
  }
}

function pairsOf(run: string): string[] {
  return wordsOf(run).slice(0, -1);
}
