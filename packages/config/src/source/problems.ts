import { distance } from "fastest-levenshtein";

/** Lines and columns count from 1. */
export interface Position {
  file: string;
  line: number;
  column: number;
}

export interface Problem extends Position {
  message: string;
}

/** Notes a problem, and reading goes on. It gives `undefined`, which is what a reader returns for a bad value. */
export type Report = (at: Position, message: string) => undefined;

/** More than this are counted, and not shown. */
export const maxProblems = 100;

export const placeOf = ({ file, line, column }: Position): string => `${file}:${line}:${column}`;

/** Case, "_" and "-" make no difference to a field's name or to a choice. */
export const folded = (word: string): string => word.toLowerCase().replace(/[_-]/g, "");

/** The candidate that `word` is a slip for, if any is near enough. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const given = word.toLowerCase();
  let best: string | undefined;
  let least = Math.min(4, Math.max(2, Math.floor(given.length / 3))) + 1;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - given.length) >= least) continue;
    const edits = distance(given, candidate.toLowerCase());
    if (edits < least && edits < given.length) [best, least] = [candidate, edits];
  }
  return best;
}

export function listed(words: readonly string[], last: "and" | "or"): string {
  return words.length > 1 ? `${words.slice(0, -1).join(", ")} ${last} ${words.at(-1)}` : words.join("");
}
