import type { Gist } from "./gist.ts";

/** Whether two inputs count as the same: equal in their gist, or else at least `similarity` alike in their wording. */
export function areSame(a: Gist, b: Gist, similarity: number | undefined): boolean {
  if (a.whole === b.whole) return true;
  if (similarity === undefined || a.places !== b.places) return false;
  const [one, other] = [a.wording.length, b.wording.length];
  // The best that their lengths allow. It spares a small input the cost of a large one.
  if (2 * Math.min(one, other) < similarity * (one + other)) return false;
  return likeness(a.wording, b.wording) >= similarity;
}

/**
 * From 0 to 1: the share of short runs of characters that two texts have in common (Dice's coefficient). It needs no
 * words, and so suits any script. Runs grow with the texts, since all long texts of a language share their short ones.
 */
export function likeness(a: string, b: string): number {
  const width = Math.max(2, Math.floor(Math.log2(Math.max(a.length, b.length)) / 2));
  if (a.length < width || b.length < width) return 0;
  const [ours, theirs] = [runsOf(a, width), runsOf(b, width)];
  let shared = 0;
  for (let i = 0, j = 0; i < ours.length && j < theirs.length; ) {
    const order = (ours[i] as number) - (theirs[j] as number);
    if (order === 0) shared++;
    if (order <= 0) i++;
    if (order >= 0) j++;
  }
  return (2 * shared) / (ours.length + theirs.length);
}

/** The hash of each run, in order of value. */
function runsOf(text: string, width: number): Int32Array {
  const runs = new Int32Array(text.length - width + 1);
  for (let at = 0; at < runs.length; at++) runs[at] = hashOf(text, at, width);
  return runs.sort();
}

/** FNV-1a. */
function hashOf(text: string, from: number, length: number): number {
  let hash = 0x811c9dc5;
  for (let at = from; at < from + length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}
