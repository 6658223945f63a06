// How a text becomes words. What the context hub has stored was split by these rules, so a change to them needs a migration.
import { stem } from "porter2";

/** A longer word is known by its start. It keeps a word well within the 2,047 bytes of a Postgres lexeme. */
const maxWordLength = 100;
export const maxWordBytes = 3 * maxWordLength;

/** Scripts whose words no spaces set apart: Chinese, and with it Japanese and Korean. */
const unspaced = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}ー`;
const letter = String.raw`(?:(?![${unspaced}])[\p{L}\p{N}\p{M}])`;
const insideFigure = String.raw`(?<=\d)[.,](?=\d)`;
const anyToken = new RegExp(
  String.raw`[${unspaced}]+|(?:[a-z\d]|${letter}|${insideFigure})+|\p{Extended_Pictographic}`,
  "gu",
);
const asciiToken = /[a-z\d]+(?:(?<=\d)[.,]\d[a-z\d]*)*/g;
const startsUnspaced = new RegExp(`^[${unspaced}]`, "u");
const beyondAscii = /[^\0-\x7f]/;

/** Letters that Unicode does not take apart into a plain one and an accent. */
const plainLetters: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
const unplainLetter = new RegExp(`[${Object.keys(plainLetters).join("")}]`, "g");

/**
 * A text's words, in order, as search compares them: in lower case, without accents or full-width forms, English ones
 * stemmed, figures without their grouping. Chinese gives each character with the next, and the last one of a run alone.
 */
export function wordsOf(text: string): string[] {
  const words: string[] = [];
  for (const token of tokensOf(text)) {
    if (isUnspaced(token)) addPairs(token, words);
    else addWords(token, words);
  }
  return words;
}

/** The runs of letters and digits in a text, in their plain form. */
export function tokensOf(text: string): string[] {
  return (beyondAscii.test(text) ? plain(text).match(anyToken) : text.toLowerCase().match(asciiToken)) ?? [];
}

export function isUnspaced(token: string): boolean {
  return token.charCodeAt(0) > 0x7f && startsUnspaced.test(token);
}

function plain(text: string): string {
  return (
    text
      // These part words, though the next steps would drop the first, and make letters or a figure's comma of the rest.
      .replace(/[\u200b™℠]|(?<![０-９])，/g, " ")
      .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
      // Normalising sorts each run of marks in quadratic time, and no language piles them up so.
      .replace(/\p{Grapheme_Extend}[\p{Grapheme_Extend}\p{M}]{16,}|\p{M}{16,}/gu, "")
      .normalize("NFKD")
      .toLowerCase()
      .replace(/[\u0300-\u036f]/g, "")
      .replace(unplainLetter, (found) => plainLetters[found] as string)
      .normalize("NFC")
  );
}

/** Every character begins one of these, which is how a single one is found without a word of its own. */
function addPairs(run: string, words: string[]): void {
  let last = "";
  for (const character of run) {
    if (last !== "") words.push(last + character);
    last = character;
  }
  words.push(last);
}

function addWords(token: string, words: string[]): void {
  if (/^[a-z]+$/.test(token)) words.push(stem(shorten(token)));
  else if (!/[.,]|^\d+[a-z]{1,4}$/.test(token)) words.push(shorten(token));
  else {
    // A figure stands apart from its unit or currency, as in "3.5mm" and "usd4,200"; a name such as "q3" stays whole.
    for (const part of token.match(/\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)*|[^\d.,]+/g) ?? []) {
      if (/^\d/.test(part)) words.push(plainFigure(shorten(part)));
      else addWords(part, words);
    }
  }
}

/** "4,200.50" and 4200.5 are one figure. */
function plainFigure(figure: string): string {
  const digits = figure.replaceAll(",", "");
  return /^\d+\.\d*0$/.test(digits) ? digits.replace(/\.?0+$/, "") : digits;
}

function shorten(word: string): string {
  return word.length > maxWordLength ? word.slice(0, maxWordLength).replace(/\p{Cs}$/u, "") : word;
}
