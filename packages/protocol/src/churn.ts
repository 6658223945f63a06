// Collections that every task passes through.
//
// Once V8 has moved a Map or a Set to its old generation, each table that it outgrows is made there too, and goes on
// pointing to what it held. So whatever passes through outlives the collections of young garbage, and is copied twice.
// These move their entries now and then to a new collection, which stays young for as long as it is busy.

/** Enough that a renewal costs little for each removal, whatever the size. */
const removalsBefore = (size: number): number => 256 + 4 * size;

abstract class Churning<Key, Entries extends Map<Key, unknown> | Set<Key>> {
  protected entries: Entries;
  readonly #copy: (entries: Entries) => Entries;
  #removalsLeft = removalsBefore(0);

  constructor(entries: Entries, copy: (entries: Entries) => Entries) {
    this.entries = entries;
    this.#copy = copy;
  }

  get size(): number {
    return this.entries.size;
  }

  has(key: Key): boolean {
    return this.entries.has(key);
  }

  delete(key: Key): boolean {
    if (!this.entries.delete(key)) return false;
    // Later, so that a loop over the entries sees every change that it makes.
    if (--this.#removalsLeft === 0) queueMicrotask(() => this.#renew());
    return true;
  }

  clear(): void {
    this.entries.clear();
  }

  #renew(): void {
    this.entries = this.#copy(this.entries);
    this.#removalsLeft = removalsBefore(this.size);
  }
}

/** As a Map, but a loop over it must not await. */
export class ChurnMap<Key, Value> extends Churning<Key, Map<Key, Value>> {
  constructor() {
    super(new Map(), (entries) => new Map(entries));
  }

  get(key: Key): Value | undefined {
    return this.entries.get(key);
  }

  set(key: Key, value: Value): void {
    this.entries.set(key, value);
  }

  keys(): Iterable<Key> {
    return this.entries.keys();
  }

  values(): Iterable<Value> {
    return this.entries.values();
  }

  [Symbol.iterator](): Iterator<[Key, Value]> {
    return this.entries[Symbol.iterator]();
  }
}

/** As a Set, but a loop over it must not await. */
export class ChurnSet<Item> extends Churning<Item, Set<Item>> {
  constructor() {
    super(new Set(), (entries) => new Set(entries));
  }

  add(item: Item): void {
    this.entries.add(item);
  }

  [Symbol.iterator](): Iterator<Item> {
    return this.entries[Symbol.iterator]();
  }
}
