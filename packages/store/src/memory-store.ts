import { join } from "node:path";
import { messageOf, type Observation, ReachError, splitBatch } from "@agent-reach/protocol";
import { checkTransactions } from "./checks.ts";
import { Journal } from "./journal.ts";
import { type Item, MemoryNamespace } from "./memory-namespace.ts";
import type { CommitResult, Query, Snapshot, Store, Transaction } from "./store.ts";

export interface MemoryStoreOptions {
  /** Where the journal is kept; with none, nothing is. The caller sees to it that no other process uses the folder. */
  dir?: string | undefined;
  /** The clock, in milliseconds. */
  now?: (() => number) | undefined;
}

type Frame =
  /** A call as it was made, guards and all, so that it can be written before it is applied. */
  | { namespace: string; at: number; transactions: readonly Transaction[] }
  | { namespace: string; items: Item[] }
  /** The clock shows no later time until another such frame is written. */
  | { horizon: number };

const sweepIntervalMs = 1_000;
/** Shorter than a restart, so that starting from the horizon does not put the clock ahead. */
const horizonMs = 250;
/** A smaller journal is not worth a snapshot. */
const minCompactionBytes = 1024 * 1024;
const snapshotFrameText = 1024 * 1024;

export async function openMemoryStore({ dir, now }: MemoryStoreOptions = {}): Promise<Store> {
  const store = new MemoryStore(now);
  await store.start(dir);
  return store;
}

/** The wall clock, except that from `floor`, or when it is set back, time runs on at its usual pace. */
function steadyClock(floor: number): () => number {
  let offset = floor - performance.now();
  return () => {
    const [wall, elapsed] = [Date.now(), performance.now()];
    offset = Math.max(offset, wall - elapsed);
    return Math.max(wall, elapsed + offset);
  };
}

class MemoryStore implements Store {
  readonly name = "the embedded store";
  readonly #namespaces = new Map<string, MemoryNamespace>();
  #clock: (() => number) | undefined;
  #journal: Journal<Frame> | undefined;
  #sweeper: NodeJS.Timeout | undefined;
  #open = true;
  #latest = 0;
  #horizon = 0;
  /** Measured at each snapshot, since escapes and wide characters make it depend on the data. */
  #bytesPerWeight = 1;
  #compactionFloor = minCompactionBytes;

  constructor(clock: (() => number) | undefined) {
    this.#clock = clock;
  }

  async start(dir: string | undefined): Promise<void> {
    if (dir !== undefined) {
      this.#journal = await Journal.open<Frame>(join(dir, "store.journal"), (frame) => this.#replay(frame));
    }
    this.#sweeper = setInterval(() => this.#sweep(), sweepIntervalMs).unref();
  }

  now(): number {
    this.#clock ??= steadyClock(this.#latest);
    this.#latest = Math.max(this.#latest, Math.floor(this.#clock()));
    if (this.#latest > this.#horizon) this.#setHorizon(this.#latest + horizonMs);
    return this.#latest;
  }

  async read(namespace: string, query: Query): Promise<Snapshot> {
    this.#checkOpen();
    return (this.#namespaces.get(namespace) ?? new MemoryNamespace()).read(query, this.now());
  }

  async commit(namespace: string, transactions: readonly Transaction[]): Promise<CommitResult[]> {
    this.#checkOpen();
    checkTransactions(transactions);
    const at = this.now();
    try {
      // A caller's transaction may be a larger object, whose other members are no part of the format.
      this.#journal?.append({
        namespace,
        at,
        transactions: transactions.map(({ guards, writes }) => ({ guards, writes })),
      });
    } catch (error) {
      throw new ReachError("UNAVAILABLE", `the store cannot write its journal (${messageOf(error)}); check the disk`);
    }
    const state = this.#namespace(namespace);
    return transactions.map((transaction) => state.apply(transaction, at));
  }

  async examine(): Promise<Observation[]> {
    this.#checkOpen();
    const check = "persistence";
    if (this.#journal) return [{ level: "ok", check, message: "its journal survives a crash, but not a power loss" }];
    const nextStep = 'run "reach dev" without --ephemeral to keep them';
    return [{ level: "warning", check, message: "it is ephemeral: its tasks are lost when it stops", nextStep }];
  }

  ready(): boolean {
    return this.#open;
  }

  async close(): Promise<void> {
    this.#open = false;
    clearInterval(this.#sweeper);
    this.#setHorizon(this.#latest);
    this.#journal?.close();
    this.#journal = undefined;
  }

  #checkOpen(): void {
    if (!this.#open) throw new ReachError("UNAVAILABLE", "the store is closed");
  }

  #namespace(name: string): MemoryNamespace {
    const state = this.#namespaces.get(name) ?? new MemoryNamespace();
    this.#namespaces.set(name, state);
    return state;
  }

  #replay(frame: Frame): void {
    if ("horizon" in frame) {
      this.#latest = frame.horizon;
      return;
    }
    const state = this.#namespace(frame.namespace);
    if ("items" in frame) {
      for (const item of frame.items) state.restore(item);
      return;
    }
    this.#latest = Math.max(this.#latest, frame.at);
    for (const transaction of frame.transactions) state.apply(transaction, frame.at);
  }

  #setHorizon(horizon: number): void {
    this.#horizon = horizon;
    try {
      this.#journal?.append({ horizon });
    } catch {
      // The time must be told even with a full disk. The next commit reports the fault.
    }
  }

  #sweep(): void {
    const now = this.now();
    let weight = 1;
    for (const state of this.#namespaces.values()) {
      state.dropExpired(now);
      weight += state.weight;
    }
    const journal = this.#journal;
    if (!journal || journal.bytes < Math.max(this.#compactionFloor, 2 * weight * this.#bytesPerWeight)) return;
    try {
      journal.replace(this.#snapshot());
      // A nearly empty snapshot is all framing, and tells nothing about the data.
      this.#bytesPerWeight = journal.bytes > minCompactionBytes / 2 ? journal.bytes / weight : 1;
      this.#compactionFloor = minCompactionBytes;
    } catch {
      // The old journal is whole, and may still have room to grow where a snapshot has none.
      this.#compactionFloor = journal.bytes * 1.25;
    }
  }

  *#snapshot(): Generator<Frame> {
    yield { horizon: this.#horizon };
    const textOf = (item: Item): number => (item[0] === "record" ? item[2].value.length : 0) + 100;
    for (const [namespace, state] of this.#namespaces) {
      for (const items of splitBatch(state.items(), textOf, snapshotFrameText)) yield { namespace, items };
    }
  }
}
