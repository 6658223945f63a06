import { BinaryWriter } from "@bufbuild/protobuf/wire";

/** Every frame is written here and then copied out, since a buffer of its own would cost more than its fields do. */
const scratchBytes = 128 * 1024;
const maxVarintBytes = 5;
const maxSafe = BigInt(Number.MAX_SAFE_INTEGER);
/** Up to this length, a loop copies a text sooner than a call into Node does. */
const shortText = 24;

function varintBytes(value: number): number {
  return value < 0x80 ? 1 : Math.ceil((32 - Math.clz32(value)) / 7);
}

/** What the generated codecs write with. It gives the bytes that the library would. */
export class FrameWriter {
  readonly #scratch = Buffer.allocUnsafeSlow(scratchBytes);
  /** For the numbers that are rare, or out of range. */
  readonly #library = new BinaryWriter();
  #bytes = this.#scratch;
  #at = 0;

  encode<Frame>(write: (writer: FrameWriter, frame: Frame) => void, frame: Frame): Buffer {
    try {
      write(this, frame);
      if (this.#bytes !== this.#scratch) return this.#bytes.subarray(0, this.#at);
      const copy = Buffer.allocUnsafe(this.#at);
      this.#bytes.copy(copy, 0, 0, this.#at);
      return copy;
    } finally {
      this.#bytes = this.#scratch;
      this.#at = 0;
    }
  }

  tag(tag: number): this {
    this.#reserve(maxVarintBytes);
    this.#varint(tag);
    return this;
  }

  /** Starts a value whose length goes before it, and gives what `end` needs. */
  begin(): number {
    this.#reserve(1);
    return ++this.#at;
  }

  end(start: number): void {
    const length = this.#at - start;
    const shift = varintBytes(length) - 1;
    if (shift > 0) {
      this.#reserve(shift);
      this.#bytes.copyWithin(start + shift, start, this.#at);
    }
    this.#at = start - 1;
    this.#varint(length);
    this.#at += length;
  }

  bool(value: boolean): void {
    this.uint32(value ? 1 : 0);
  }

  uint32(value: number): void {
    this.#reserve(maxVarintBytes);
    if (value >>> 0 === value) this.#varint(value);
    else this.#append(this.#library.uint32(value).finish());
  }

  int32(value: number): void {
    if ((value & 0x7fff_ffff) === value) this.uint32(value);
    else this.#append(this.#library.int32(value).finish());
  }

  uint64(value: bigint): void {
    if (value >= 0n && value <= maxSafe) this.#wide(Number(value));
    else this.#append(this.#library.uint64(value).finish());
  }

  int64(value: bigint): void {
    if (value >= 0n && value <= maxSafe) this.#wide(Number(value));
    else this.#append(this.#library.int64(value).finish());
  }

  double(value: number): void {
    this.#reserve(8);
    this.#at = this.#bytes.writeDoubleLE(value, this.#at);
  }

  bytes(value: Uint8Array): void {
    this.uint32(value.length);
    this.#append(value);
  }

  string(value: string): void {
    const text = typeof value === "string" ? value : String(value);
    if (text.length <= shortText && this.#shortAscii(text)) return;
    // A UTF-16 unit is at most three bytes, so only a text that might not fit is measured.
    const fits = this.#at + maxVarintBytes + 3 * text.length <= this.#bytes.length;
    if (!fits) this.#reserve(maxVarintBytes + Buffer.byteLength(text));
    const start = this.#at + varintBytes(text.length);
    const length = this.#bytes.write(text, start);
    const due = this.#at + varintBytes(length);
    if (due > start) this.#bytes.copyWithin(due, start, start + length);
    this.#varint(length);
    this.#at += length;
  }

  #shortAscii(text: string): boolean {
    this.#reserve(1 + text.length);
    const bytes = this.#bytes;
    let at = this.#at;
    bytes[at++] = text.length;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code > 0x7f) return false;
      bytes[at++] = code;
    }
    this.#at = at;
    return true;
  }

  /** Its room must be reserved. */
  #varint(value: number): void {
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) this.#bytes[this.#at++] = rest | 0x80;
    this.#bytes[this.#at++] = rest;
  }

  /** A time is too large for the operators on bits. */
  #wide(value: number): void {
    this.#reserve(2 * maxVarintBytes);
    let rest = value;
    for (; rest > 0xffff_ffff; rest = Math.floor(rest / 0x80)) this.#bytes[this.#at++] = (rest % 0x80) | 0x80;
    this.#varint(rest);
  }

  #append(bytes: Uint8Array): void {
    this.#reserve(bytes.length);
    this.#bytes.set(bytes, this.#at);
    this.#at += bytes.length;
  }

  #reserve(count: number): void {
    if (this.#at + count > this.#bytes.length) this.#grow(count);
  }

  #grow(count: number): void {
    const larger = Buffer.allocUnsafeSlow(2 * this.#bytes.length + count);
    this.#bytes.copy(larger, 0, 0, this.#at);
    this.#bytes = larger;
  }
}
