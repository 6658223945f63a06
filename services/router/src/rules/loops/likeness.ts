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
  const unmatched = new Map<number, number>();
  for (let at = 0; at + width <= a.length; at++) {
    const run = hashOf(a, at, width);
    unmatched.set(run, (unmatched.get(run) ?? 0) + 1);
  }
  let shared = 0;
  for (let at = 0; at + width <= b.length; at++) {
    const run = hashOf(b, at, width);
    const left = unmatched.get(run);
    if (!left) continue;
    unmatched.set(run, left - 1);
    shared++;
  }
  return (2 * shared) / (a.length + b.length - 2 * (width - 1));
}

/** FNV-1a. */
function hashOf(text: string, from: number, length: number): number {
  let hash = 0x811c9dc5;
  for (let at = from; at < from + length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}
