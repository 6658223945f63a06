import { create, type DescMessage, type MessageShape, mergeFromBinary } from "@bufbuild/protobuf";
import { BinaryReader, getTextEncoding } from "@bufbuild/protobuf/wire";

/** As in the library. */
const maxDepth = 100;

/** What the generated codecs read with. It refuses what the library does. */
export class FrameReader extends BinaryReader {
  readonly #bytes: Buffer;
  #depth = 0;

  constructor(bytes: Buffer) {
    super(bytes);
    this.#bytes = bytes;
  }

  /** Enters a message of that length, and gives where it ends. */
  enter(length: number): number {
    if (++this.#depth > maxDepth) throw new Error(`maximum recursion depth of ${maxDepth} reached`);
    return this.pos + length;
  }

  leave(): void {
    this.#depth--;
  }

  /** `tag`, as the one number that is on the wire. */
  wholeTag(): number {
    const first = this.#bytes[this.pos] as number;
    if (first >= 8 && first < 0x80 && (first & 7) <= 5) {
      this.pos++;
      return first;
    }
    const [number, wireType] = this.tag();
    return number * 8 + wireType;
  }

  skipField(tag: number): void {
    this.skip(tag & 7, tag >>> 3, maxDepth - this.#depth);
  }

  /** A copy, which keeps no hold on the frame. */
  override string(): string {
    const length = this.uint32();
    const start = this.pos;
    this.pos += length;
    if (this.pos > this.len) throw new RangeError("premature EOF");
    const text = this.#bytes.toString(undefined, start, this.pos);
    // Node puts this character in place of bad UTF-8, but it may also be the sender's own.
    return text.includes("\ufffd") ? getTextEncoding().decodeUtf8(this.#bytes.subarray(start, this.pos), true) : text;
  }

  /** Reads one entry of a map of strings. */
  entry(map: Record<string, string>): void {
    let key = "";
    let value = "";
    for (const end = this.uint32() + this.pos; this.pos < end; ) {
      const tag = this.wholeTag();
      if (tag >>> 3 === 1) key = this.string();
      else if (tag >>> 3 === 2) value = this.string();
      else this.skipField(tag);
    }
    if (key in map) Object.defineProperty(map, key, { value, writable: true, enumerable: true, configurable: true });
    else map[key] = value;
  }

  /** Reads a message that has no generated codec. None of its fields may run past its end. */
  message<Schema extends DescMessage>(schema: Schema, earlier = create(schema)): MessageShape<Schema> {
    return mergeFromBinary(schema, earlier, this.bytes(), { recursionLimit: maxDepth - this.#depth });
  }
}
