import { createRequire } from "node:module";
import type { Member, Range } from "./store.ts";

// The package is CommonJS with a `default` export, which Node and bundlers would import differently.
const { default: BTree }: typeof import("sorted-btree") = createRequire(import.meta.url)("sorted-btree");

/** UTF-8 sorts as code points do, whereas UTF-16 puts surrogate pairs before U+E000 to U+FFFF. */
function compareAsUtf8(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    if (a.charCodeAt(i) !== b.charCodeAt(i)) return (a.codePointAt(i) as number) - (b.codePointAt(i) as number);
  }
  return a.length - b.length;
}

const compare = (a: Member, b: Member): number => a.score - b.score || compareAsUtf8(a.member, b.member);

/** Members in the order of a Redis sorted set. A change costs O(log n). */
export class SortedIndex {
  readonly #members = new Map<string, Member>();
  readonly #order = new BTree<Member, undefined>(undefined, compare);

  get size(): number {
    return this.#members.size;
  }

  /** Gives whether the member is new. */
  add(member: string, score: number): boolean {
    const existed = this.remove(member);
    // Adding zero turns -0 into 0, as writing it down does.
    const entry = { member, score: score + 0 };
    this.#members.set(member, entry);
    this.#order.set(entry, undefined);
    return !existed;
  }

  /** Gives whether the member was there. */
  remove(member: string): boolean {
    const entry = this.#members.get(member);
    return entry !== undefined && this.#members.delete(member) && this.#order.delete(entry);
  }

  score(member: string): number | undefined {
    return this.#members.get(member)?.score;
  }

  rank(member: string): number | undefined {
    const entry = this.#members.get(member);
    return entry && this.#order.forRange(this.#order.minKey() as Member, entry, false);
  }

  range({ min = -Infinity, max = Infinity, reverse, offset = 0, limit }: Omit<Range, "index">): Member[] {
    // Scores are whole, and no member sorts before the empty one.
    const entries = reverse
      ? this.#order.entriesReversed({ member: "", score: Math.floor(max) + 1 }, undefined, true)
      : this.#order.entries({ member: "", score: min });
    const found: Member[] = [];
    let skipped = 0;
    for (const [{ member, score }] of entries) {
      if (found.length >= limit || score < min || score > max) break;
      if (skipped++ >= offset) found.push({ member, score });
    }
    return found;
  }

  /** In no order. */
  members(): Iterable<Member> {
    return this.#members.values();
  }
}
