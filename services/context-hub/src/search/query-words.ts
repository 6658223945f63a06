import { isUnspaced, tokensOf, wordsOf } from "./words.ts";

/** The most words of one query that count. */
export const maxQueryWords = 64;
/** More than a dictionary's word has; a longer run, as of Korean, is known by its start. */
const maxPairs = 8;

/** Words that shape a question and say nothing of its subject. Entries keep theirs, so this list is free to change. */
const stopWords = new Set(
  `a about also am an and any anything are as at be been being but by can could d did didn do does doesn don for from
  had has have he her here him his how i if in into is isn it its ll m many me much my not of on or our please re s shall she
  should so some something t tell than that the their them then there these they this those to us ve was wasn we were
  what when where which who whom whose why will with would you your
  的 了 吗 呢 吧 啊 是 在 和 与 及 或 有 也 都 就 很 最 把 被 对 从 个 这 那 哪 谁 几 我 你 他 她 它 请 里 用 要 会 能
  我们 你们 他们 我的
  你的 他的 的是 这个 那个 这些 那些 哪个 哪些 哪里 哪家 一个 一下 什么 怎么 怎样 怎么样 如何 为什么 为何 多少 是否 有没有 请问 关于`.split(
    /\s+/,
  ),
);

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
