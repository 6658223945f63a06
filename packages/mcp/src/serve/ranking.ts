import type { CapabilityInfo } from "@agent-reach/sdk";
import { stem } from "porter2";

const segmenter = new Intl.Segmenter("en", { granularity: "word" });
/** What is read of each text, which bounds the work for one capability. */
const maxTextLength = 2000;
const nameWeight = 3;

/** The capabilities that share a word with the query, the best first. A rare word counts more, as does one in a name. */
export function rank(query: string, capabilities: readonly CapabilityInfo[]): CapabilityInfo[] {
  const scored = capabilities.map((capability) => {
    const { name, description, examples } = capability;
    const others = wordsOf(description).concat(wordsOf(JSON.stringify(examples)));
    return { capability, inName: new Set(wordsOf(name)), elsewhere: new Set(others), score: 0 };
  });
  for (const word of new Set(wordsOf(query))) {
    const holders = scored.filter(({ inName, elsewhere }) => inName.has(word) || elsewhere.has(word));
    const rarity = Math.log(1 + scored.length / holders.length);
    for (const holder of holders) holder.score += rarity * (holder.inName.has(word) ? nameWeight : 1);
  }
  return scored
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ capability }) => capability);
}

function wordsOf(text: string): string[] {
  const spaced = text.slice(0, maxTextLength).replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ");
  // The segmenter is slow, and only scripts without spaces need it.
  return (spaced.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).flatMap((run) =>
    /^\w+$/.test(run) ? stem(run) : Array.from(segmenter.segment(run), ({ segment }) => segment),
  );
}
