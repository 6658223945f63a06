export interface PackedText {
  /** Any unsigned 32-bit number that its owner keeps with it. */
  mark: number;
  text: string;
  /** Of the text in UTF-8. */
  bytes: number;
  /** The position of the one after it. */
  next: number;
}

const headerBytes = 8;
const leastBytes = 256;
const nothing = Buffer.alloc(0);

/**
 * A queue of texts outside V8's heap, for those that wait some seconds. As objects, each would be copied by two
 * collections of young garbage, which stop the process. A text keeps its position for as long as it is queued.
 */
export class PackedTexts {
  #store = nothing;
  /** The position of the store's first byte. */
  #base = 0;
  #start = 0;
  #end = 0;

  /** The position of the oldest. */
  get start(): number {
    return this.#start;
  }

  /** Gives its size in UTF-8. */
  push(mark: number, text: string): number {
    const bytes = Buffer.byteLength(text);
    const room = headerBytes + bytes;
    if (this.#end - this.#base + room > this.#store.length) this.#move(room);
    const offset = this.#end - this.#base;
    this.#store.writeUInt32LE(bytes, offset);
    this.#store.writeUInt32LE(mark, offset + 4);
    this.#store.write(text, offset + headerBytes);
    this.#end += room;
    return bytes;
  }

  /** Drops the oldest, which must exist, and gives its size in UTF-8. */
  shift(): number {
    const bytes = this.#store.readUInt32LE(this.#start - this.#base);
    this.#start += headerBytes + bytes;
    if (this.#store.length > 8 * Math.max(leastBytes, this.#end - this.#start)) this.#move(0);
    return bytes;
  }

  at(position: number): PackedText {
    const offset = position - this.#base;
    const bytes = this.#store.readUInt32LE(offset);
    const text = this.#store.toString(undefined, offset + headerBytes, offset + headerBytes + bytes);
    return { mark: this.#store.readUInt32LE(offset + 4), text, bytes, next: position + headerBytes + bytes };
  }

  all(): PackedText[] {
    const texts: PackedText[] = [];
    for (let position = this.#start; position < this.#end; ) {
      const packed = this.at(position);
      texts.push(packed);
      position = packed.next;
    }
    return texts;
  }

  #move(room: number): void {
    const store = Buffer.allocUnsafe(Math.max(leastBytes, 2 * (this.#end - this.#start) + room));
    this.#store.copy(store, 0, this.#start - this.#base, this.#end - this.#base);
    this.#store = store;
    this.#base = this.#start;
  }
}
