import type { Claim } from "./claims.ts";
import type { Element } from "./render.ts";
import { maxTokenBytes } from "./tokenizer.ts";

export type Length = "whole" | "brief";

export interface Block extends Element {
  claim: Claim;
  tokens: number;
  bytes: number;
}

/** An entry that is far past `mostTokens` may give no block, or one of infinitely many tokens. */
export type ReadBlocks = (claims: readonly Claim[], length: Length, mostTokens: number) => Promise<Block[]>;

/** With the lists of ids, a response then fits in a gRPC message. */
export const maxTextBytes = 2 * 1024 * 1024;

/** Less than any element's tags take. */
const leastTagTokens = 10;
const usualBytesPerToken = 4;
const usualBriefTokens = 64;
/** One fetch is sized to fill the room that is left, within these. */
const fetchTokens = { least: 1024, most: 32_768 };
// Only a count can tell that an entry does not fit, so misses are rationed.
/** Once entries of this size in all have missed, one is tried whole only if text of the usual density would fit. */
const hopefulBytes = 256 * 1024;
/** After this many misses in one offer, the room counts as full. */
const maxMisses = 32;

/** The blocks that have been chosen so far, which never pass the budget. */
export class Prompt {
  readonly #maxTokens: number;
  readonly #read: ReadBlocks;
  readonly #blocks = new Map<Claim, Block>();
  #tokens = 0;
  #bytes = 0;
  #missedBytes = 0;

  constructor(maxTokens: number, read: ReadBlocks) {
    this.#maxTokens = maxTokens;
    this.#read = read;
  }

  shows(claim: Claim): boolean {
    return this.#blocks.has(claim);
  }

  /** By section, and in each the oldest first. */
  blocks(): Block[] {
    return [...this.#blocks.values()].sort(({ claim: a }, { claim: b }) => a.section - b.section || a.seq - b.seq);
  }

  /** Shows them all whole, or gives false at the first sign that they do not fit. */
  async fitAll(claims: readonly Claim[]): Promise<boolean> {
    const bytes = claims.reduce((sum, claim) => sum + claim.contentBytes, 0);
    if (this.#fullness(claims.length * leastTagTokens + bytes / maxTokenBytes, bytes) > 1) return false;
    for (const batch of this.#batches(claims, "whole", () => true)) {
      const blocks = await this.#read(batch, "whole", this.#maxTokens - this.#tokens);
      if (blocks.length < batch.length || !blocks.every((block) => this.#take(block, 1))) return false;
    }
    return true;
  }

  /** In order, shows at this length each that fits and is not yet shown as fully, within a share of what is left. */
  async offer(claims: readonly Claim[], length: Length, share = 1): Promise<void> {
    const limit = this.#fullness() + share * (1 - this.#fullness());
    let missed = 0;
    const mayFit = (claim: Claim): boolean => {
      const held = this.#blocks.get(claim);
      if (held && (length === "brief" || held.form === "whole" || held.form === "erased")) return false;
      const room = this.#roomFor(claim) - leastTagTokens;
      if (length === "brief") return room > 0;
      const bytesPerToken = this.#missedBytes < hopefulBytes ? maxTokenBytes : usualBytesPerToken;
      return claim.contentBytes <= Math.min(room * bytesPerToken, maxTextBytes - this.#bytes);
    };
    for (const batch of this.#batches(claims, length, mayFit)) {
      const room = Math.max(...batch.map((claim) => this.#roomFor(claim)));
      for (const block of await this.#read(batch, length, room)) {
        if (this.#take(block, limit)) continue;
        if (length === "whole") this.#missedBytes += block.bytes;
        if (++missed === maxMisses) return;
      }
    }
  }

  #roomFor(claim: Claim): number {
    return this.#maxTokens - this.#tokens + (this.#blocks.get(claim)?.tokens ?? 0);
  }

  /** 1 at the budget or at the bound on bytes, whichever comes first. */
  #fullness(tokens: number = this.#tokens, bytes: number = this.#bytes): number {
    return Math.max(tokens / this.#maxTokens, bytes / maxTextBytes);
  }

  #take(block: Block, limit: number): boolean {
    const held = this.#blocks.get(block.claim);
    const tokens = this.#tokens - (held?.tokens ?? 0) + block.tokens;
    const bytes = this.#bytes - (held?.bytes ?? 0) + block.bytes;
    if (this.#fullness(tokens, bytes) > limit) return false;
    this.#blocks.set(block.claim, block);
    this.#tokens = tokens;
    this.#bytes = bytes;
    return true;
  }

  /** Each is made when the one before has been taken, so it goes by the room that is left then. */
  *#batches(claims: readonly Claim[], length: Length, wanted: (claim: Claim) => boolean): Generator<Claim[]> {
    let batch: Claim[] = [];
    let expected = 0;
    for (const claim of claims) {
      if (!wanted(claim)) continue;
      batch.push(claim);
      expected += usualBriefTokens + (length === "whole" ? claim.contentBytes / usualBytesPerToken : 0);
      if (expected < Math.min(Math.max(this.#maxTokens - this.#tokens, fetchTokens.least), fetchTokens.most)) continue;
      yield batch;
      batch = [];
      expected = 0;
    }
    if (batch.length > 0) yield batch;
  }
}
