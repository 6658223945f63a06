// A line's key follows from what it says, and not from where it stands or how it is laid out, so that a file can be
// edited between runs. Changing how it is made would make interrupted batches run everything again.
import { createHash } from "node:crypto";
import { sortMembers, tokensOf } from "@agent-reach/sdk/verbatim";

/** The same for any spacing, order of members and escapes. Numbers count by their digits. `json` must be valid. */
export function digestOf(capability: string, json: string): string {
  // As marked strings, numbers lose no digit to the parser.
  const marked = Array.from(tokensOf(json), ([start, end]) => {
    const token = json.slice(start, end);
    if (token[0] === '"') return `"s${token.slice(1)}`;
    return /^[-\d]/.test(token) ? `"n${token}"` : token;
  }).join("");
  const canonical = JSON.stringify([capability, JSON.parse(marked)], sortMembers);
  return createHash("sha256").update(canonical).digest("hex").slice(0, 32);
}

/**
 * Tells identical lines apart by counting them. It is a hash table of 18 bytes for each line, where a `Map` would
 * take five times that, and hold no more than 16 million.
 */
export class LineKeys {
  readonly #fingerprints: Float64Array;
  readonly #counts: Uint32Array;

  constructor(lines: number) {
    this.#fingerprints = new Float64Array(Math.ceil(1.5 * lines) + 1);
    this.#counts = new Uint32Array(this.#fingerprints.length);
  }

  next(digest: string): string {
    // Lines that share these 52 bits by chance share a count, and still get different keys.
    const fingerprint = Number.parseInt(digest.slice(0, 13), 16);
    const slots = this.#counts.length;
    let slot = fingerprint % slots;
    while (this.#counts[slot] !== 0 && this.#fingerprints[slot] !== fingerprint) slot = (slot + 1) % slots;
    const count = (this.#counts[slot] as number) + 1;
    this.#fingerprints[slot] = fingerprint;
    this.#counts[slot] = count;
    return `${digest}-${count}`;
  }
}
