// Entries of mixed text, the same in every run: real words, a few of them frequent and most rare, as in a language.
import { createHash } from "node:crypto";
import { decode } from "gpt-tokenizer/encoding/o200k_base";

/** A tokenizer's vocabulary lists words roughly from the most frequent down. */
const tokens = Array.from({ length: 199_000 }, (_, token) => decode([token]));
const english = tokens.filter((token) => /^ [a-z]{2,}$/.test(token)).map((token) => token.trim());
export const chinese = tokens.filter((token) => /^\p{sc=Han}{2,3}$/u.test(token));

const types = ["note", "note", "note", "artifact", "final_result", "decision", "user_feedback", "task_goal"];

/** Entry number `n`: a summary of 8 words, 2 tags, and 30 to 90 words with a figure. One in four is in Chinese. */
export function entryOf(n) {
  const noise = createHash("shake256", { outputLength: 512 }).update(`${n}`).digest();
  let at = 0;
  const random = () => noise.readUInt32BE(4 * at++) / 2 ** 32;
  // Zipf's law: the word of rank r is drawn in proportion to 1 / r.
  const pick = (words) => words[Math.floor(words.length ** random()) - 1];
  const [words, space, stop] = n % 4 === 3 ? [chinese, "", "。"] : [english, " ", ". "];
  const sentence = (length) => Array.from({ length }, () => pick(words)).join(space);
  const text = Array.from({ length: 3 + Math.floor(random() * 7) }, () => sentence(10)).join(stop);
  return {
    type: types[Math.floor(random() * types.length)],
    summary: sentence(8),
    tags: [pick(english), pick(english)],
    project: `project-${Math.floor(n / 500)}`,
    content: { text, amount: Math.floor(random() * 100_000) / 10 },
  };
}

export function entriesFrom(first, count) {
  return Array.from({ length: count }, (_, n) => entryOf(first + n));
}
