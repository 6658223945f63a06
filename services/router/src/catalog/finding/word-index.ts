import type { Capability } from "@agent-reach/protocol/registry";
import { mapInTurns, textsOf } from "@agent-reach/service-kit/words";
import { termsOf } from "./terms.ts";

/** The name, the description and the examples, in this order. */
export const fieldCount = 3;
/** A posting packs a count for each field into one small integer. */
const countBits = 8;
const maxCount = 2 ** countBits - 1;
/** The least that two terms must share for one to pass as a form of the other. */
const headLength = 4;

export const countIn = (counts: number, field: number): number => (counts >> (countBits * field)) & maxCount;

/** Where a term, or one like it, is. */
export interface Postings {
  /** 1 for the term itself. */
  likeness: number;
  /** A capability's slot, then its packed counts, and so on. */
  pairs: readonly number[];
}

/** An inverted index of one namespace's capabilities. It holds no statistics, since those are each caller's own. */
export class WordIndex {
  /** For each slot, the length of each field. */
  readonly lengths: number[] = [];
  readonly #slots = new WeakMap<Capability, number>();
  readonly #postings = new Map<string, number[]>();
  readonly #termsByHead = new Map<string, string[]>();

  get size(): number {
    return this.lengths.length / fieldCount;
  }

  /** Indexes those that are new, a few in each turn of the event loop. */
  slotsOf(capabilities: readonly Capability[]): Promise<number[]> {
    return mapInTurns(capabilities, (capability) => this.#slots.get(capability) ?? this.#add(capability));
  }

  /** With those of the terms that begin with it, or that it begins with: stemming leaves "summari" and "summar" apart. */
  postingsOf(term: string): Postings[] {
    const kin = hasForms(term) ? (this.#termsByHead.get(term.slice(0, headLength)) ?? []) : [term];
    return kin
      .filter((other) => other.startsWith(term) || term.startsWith(other))
      .sort()
      .map((other) => ({
        likeness: (Math.min(term.length, other.length) / Math.max(term.length, other.length)) ** 2,
        pairs: this.#postings.get(other) ?? [],
      }));
  }

  #add(capability: Capability): number {
    const slot = this.size;
    const { description, examples } = textsOf(capability);
    const packed = new Map<string, number>();
    for (const [field, text] of [capability.name, description, examples.join("\n")].entries()) {
      const { terms, length } = termsOf(text);
      this.lengths.push(length);
      for (const term of terms) {
        const counts = packed.get(term) ?? 0;
        if (countIn(counts, field) < maxCount) packed.set(term, counts + (1 << (countBits * field)));
      }
    }
    for (const [term, counts] of packed) (this.#postings.get(term) ?? this.#learn(term)).push(slot, counts);
    this.#slots.set(capability, slot);
    return slot;
  }

  #learn(term: string): number[] {
    const pairs: number[] = [];
    this.#postings.set(term, pairs);
    if (hasForms(term)) {
      const head = term.slice(0, headLength);
      const kin = this.#termsByHead.get(head) ?? [];
      kin.push(term);
      this.#termsByHead.set(head, kin);
    }
    return pairs;
  }
}

/** A figure or a code that begins as another does is no form of it. */
function hasForms(term: string): boolean {
  return term.length >= headLength && !/\d/.test(term);
}
