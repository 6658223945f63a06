import { joinPayload } from "@agent-reach/protocol";
import { maxWordBytes, textOfJson, wordsOf } from "@agent-reach/service-kit/words";
import type { Draft } from "../entries/draft.ts";

/** A content that is kept in a blob is found by its excerpt. */
type Indexed = Pick<Draft, "summary" | "tags" | "content" | "reference" | "excerpt">;

/** How much an entry makes of a word, as the weight that a `tsvector` keeps with it. */
export const prominence = { heading: "A", repeated: "B", mentioned: "C", passing: "D" } as const;
type Prominence = (typeof prominence)[keyof typeof prominence];

/** A word that comes less often than once in this many is mentioned only in passing. */
const passageWords = 200;
/** A `tsvector` holds less than 1 MiB: its words, and for each a position, their count and perhaps a byte of padding. */
const maxTermsBytes = 1_000_000;
const termOverheadBytes = 5;
/** More than any content has words. */
const inHeading = 2 ** 29;

/** The text of the `tsvector` that an entry is found by: each of its words once; the earliest, if not all fit. */
export function termsOf({ summary, tags, content, reference, excerpt }: Indexed): string {
  const files = reference ? (joinPayload(content, reference).attachments ?? []) : [];
  const heading = [summary, ...tags, ...files.map(({ name }) => name)].join("\n");
  const counts = new Map<string, number>();
  for (const word of wordsOf(heading)) counts.set(word, inHeading);
  const words = wordsOf(textOfJson(excerpt ?? content));
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);

  const byProminence: Record<Prominence, string[]> = { A: [], B: [], C: [], D: [] };
  const surelyFits = counts.size * (maxWordBytes + termOverheadBytes) <= maxTermsBytes;
  let bytes = 0;
  for (const [word, count] of counts) {
    if (!surelyFits) bytes += Buffer.byteLength(word) + termOverheadBytes;
    if (bytes > maxTermsBytes) break;
    byProminence[prominenceOf(count, words.length)].push(word);
  }
  // No word holds a quote or a backslash. A weight needs a position, but nothing reads that.
  return Object.entries(byProminence)
    .map(([weight, some]) => (some.length > 0 ? `'${some.join(`':1${weight} '`)}':1${weight} ` : ""))
    .join("");
}

function prominenceOf(count: number, contentWords: number): Prominence {
  if (count >= inHeading) return prominence.heading;
  if (count * passageWords < contentWords) return prominence.passing;
  return count > 1 ? prominence.repeated : prominence.mentioned;
}
