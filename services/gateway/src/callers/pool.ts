import { ReachError } from "@agent-reach/protocol";

interface Closable {
  close(): Promise<void>;
}

interface Entry<Item> {
  key: string;
  item: Promise<Item>;
  users: number;
  idleTimer?: NodeJS.Timeout;
}

export interface Loan<Item> {
  item: Promise<Item>;
  /** Call it once. With `spoilt`, later borrowers get a new item. */
  giveBack(spoilt?: boolean): void;
}

export interface PoolBounds {
  size: number;
  idleMs: number;
}

/** One shared connection for each key. It closes those that are idle, and never one that is lent. */
export class Pool<Item extends Closable> {
  readonly #bounds: PoolBounds;
  readonly #byKey = new Map<string, Entry<Item>>();
  /** With the spoilt ones that are still lent. */
  readonly #open = new Set<Entry<Item>>();
  /** The longest idle first. */
  readonly #idle = new Set<Entry<Item>>();
  readonly #closing = new Set<Promise<void>>();
  #closed = false;

  constructor(bounds: PoolBounds) {
    this.#bounds = bounds;
  }

  borrow(key: string, open: () => Promise<Item>): Loan<Item> {
    const entry = this.#byKey.get(key) ?? this.#add(key, open);
    entry.users++;
    this.#idle.delete(entry);
    clearTimeout(entry.idleTimer);
    return { item: entry.item, giveBack: (spoilt = false) => this.#takeBack(entry, spoilt) };
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const entry of this.#open) this.#drop(entry);
    await Promise.all(this.#closing);
  }

  #add(key: string, open: () => Promise<Item>): Entry<Item> {
    if (this.#closed) throw new ReachError("UNAVAILABLE", "the gateway has stopped");
    if (this.#open.size >= this.#bounds.size) {
      const [longestIdle] = this.#idle;
      if (!longestIdle) {
        const advice = "add a replica, or raise REACH_MAX_GATEWAY_CALLERS";
        throw new ReachError(
          "UNAVAILABLE",
          `the gateway is busy for ${this.#bounds.size} callers, its limit; ${advice}`,
        );
      }
      this.#drop(longestIdle);
    }
    const entry = { key, item: open(), users: 0 };
    this.#byKey.set(key, entry);
    this.#open.add(entry);
    entry.item.catch(() => this.#drop(entry));
    return entry;
  }

  #takeBack(entry: Entry<Item>, spoilt: boolean): void {
    if (spoilt) this.#forget(entry);
    if (--entry.users > 0) return;
    if (this.#byKey.get(entry.key) === entry) {
      this.#idle.add(entry);
      entry.idleTimer = setTimeout(() => this.#drop(entry), this.#bounds.idleMs);
    } else {
      this.#drop(entry);
    }
  }

  #forget(entry: Entry<Item>): void {
    if (this.#byKey.get(entry.key) === entry) this.#byKey.delete(entry.key);
  }

  #drop(entry: Entry<Item>): void {
    if (!this.#open.delete(entry)) return;
    this.#forget(entry);
    this.#idle.delete(entry);
    clearTimeout(entry.idleTimer);
    const closing = entry.item
      .then((item) => item.close())
      // Its borrowers have been told why it did not open.
      .catch(() => {})
      .finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }
}
