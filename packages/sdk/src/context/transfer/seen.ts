import { createHash } from "node:crypto";

const bits = 2 ** 27;
const probes = 5;

/**
 * A Bloom filter, so that a file of any length is checked in 16 MiB. It never forgets a name. It mistakes about one
 * unknown name in ten million for a known one when it holds a million, and the hub refuses what gets past it so.
 */
export class Seen {
  readonly #bytes = Buffer.alloc(bits / 8);

  add(...name: unknown[]): void {
    for (const [at, mask] of placesOf(name)) this.#bytes[at] = this.#bytes.readUInt8(at) | mask;
  }

  has(...name: unknown[]): boolean {
    return placesOf(name).every(([at, mask]) => this.#bytes.readUInt8(at) & mask);
  }
}

function placesOf(name: unknown[]): [at: number, mask: number][] {
  const digest = createHash("sha256").update(name.join("\n")).digest();
  return Array.from({ length: probes }, (_, probe) => {
    const bit = digest.readUInt32LE(4 * probe) % bits;
    return [bit >>> 3, 1 << (bit & 7)];
  });
}
