import type { Examinable } from "@agent-reach/protocol";

/**
 * The store port: versioned records, sorted indexes and claims, changed by guarded transactions.
 * It knows no routing rule and never opens a value. Namespaces share nothing, and may be any text.
 * Within one, a key names either a record or an index, never both; keys, members and values may be any text.
 *
 * Calls for one namespace are applied in the order in which they were made, unless one fails.
 * A failure is a `ReachError` with the reason `UNAVAILABLE`, and a commit that fails may or may not have been applied.
 */
export interface Store extends Examinable {
  /** The store's clock in whole milliseconds, estimated from its last reply. It never runs backwards. */
  now(): number;
  /** Reads everything at one instant. Each list of the snapshot matches that of the query, item for item. */
  read(namespace: string, query: Query): Promise<Snapshot>;
  /** Applies up to `maxTransactions` in order, each whole or not at all; each sees those before it. */
  commit(namespace: string, transactions: readonly Transaction[]): Promise<CommitResult[]>;
  /** Whether the store can be reached just now. */
  ready(): boolean;
  close(): Promise<void>;
}

export const maxTransactions = 256;

export interface Query {
  records?: readonly string[];
  /** By the claimed id. */
  claims?: readonly string[];
  sizes?: readonly string[];
  ranges?: readonly Range[];
  scores?: readonly Listing[];
  /** From 0. In memory, a rank takes time in proportion to it. */
  ranks?: readonly Listing[];
}

export interface Snapshot {
  records: (Versioned | undefined)[];
  claims: (Claim | undefined)[];
  sizes: number[];
  ranges: Member[][];
  scores: (number | undefined)[];
  ranks: (number | undefined)[];
}

export interface Versioned {
  /** A positive safe integer. An absent record has version 0. */
  version: number;
  value: string;
}

/** Members in order of score and then of their UTF-8 bytes, or the reverse. Both bounds are inclusive. */
export interface Range {
  index: string;
  min?: number;
  max?: number;
  reverse?: boolean;
  offset?: number;
  limit: number;
}

export interface Member {
  member: string;
  /** A safe integer. */
  score: number;
}

export interface Claim {
  /** Greater than every earlier stamp of the namespace, and than the store's time in microseconds when it was made. */
  stamp: number;
  /** As given to `take`. */
  holder: string;
  /** The store's time when it was taken. */
  at: number;
}

export interface Transaction {
  guards: readonly Guard[];
  /** Applied in order, if every guard holds. At most one is a `take`. */
  writes: readonly Write[];
  /** New work, which a store that is out of memory refuses. It applies all else, so that accepted work can drain. */
  optional?: boolean | undefined;
}

export type Guard =
  | { on: "version"; key: string; version: number }
  /** A stamp of 0 asks that the id has no claim. */
  | { on: "claim"; id: string; stamp: number }
  | { on: "size"; index: string; atMost: number }
  | { on: "size"; index: string; atLeast: number }
  | { on: "member"; index: string; member: string; present: boolean }
  /** Its score, 0 if it is absent, is `below` a number or another member's score. One that is absent bounds nothing. */
  | { on: "score"; index: string; member: string; below: number | { member: string } };

/** One member of one index, such as where a queue is listed while it is not empty. */
export interface Listing {
  index: string;
  member: string;
}

export type Write =
  /** With no `ttlMs`, the record stays for good, whatever its earlier one was. */
  | { op: "put"; key: string; version: number; value: string; ttlMs?: number }
  | { op: "delete"; keys: readonly string[] }
  /** Sets the score of a member that is there already. */
  | { op: "add"; index: string; member: string; score: number }
  /** As `add`, but it never lowers a score. */
  | { op: "raise"; index: string; member: string; score: number }
  /** Adds to its score, which starts at 0 and stops at the greatest safe integer. `by` is whole, and not negative. */
  | { op: "increment"; index: string; member: string; by: number }
  /** Adds it with a new stamp as its score, and so behind all that was appended before. */
  | { op: "append"; index: string; member: string }
  /** Moves a bar `micros` on, from its score or from the present, whichever is later. */
  | { op: "extend"; index: string; member: string; micros: number }
  /** If that leaves the index empty, `listing` is removed too. */
  | { op: "remove"; index: string; members: readonly string[]; listing?: Listing }
  /**
   * Claims the first `count` ids of `queue`, or as many as all its meters allow, and charges them for those alone.
   * Each id moves to `held`, scored by its new stamp.
   * If the queue is then empty, `listing` is removed.
   */
  | {
      op: "take";
      queue: string;
      count: number;
      held: string;
      holder: string;
      listing: Listing;
      meters?: readonly Meter[] | undefined;
    }
  /** Removes the id's claim, and the id from `held`. */
  | { op: "unclaim"; id: string; held: string };

/** Bounds a take. The scores that it writes and reads are times on the store's clock, in microseconds. */
export type Meter =
  /** Each id that is taken joins the index, scored by its stamp, and has its place until it is removed. */
  | { kind: "places"; index: string; atMost: number }
  /** Each stamp joins the index, and has its place for `windowMs`. */
  | { kind: "window"; index: string; atMost: number; windowMs: number }
  /**
   * Allows nothing while the member's score is over `slackMs` ahead. With `trials`, a member that is there but past
   * allows only `count`, and a take moves it `everyMs` ahead again.
   */
  | {
      kind: "bar";
      index: string;
      member: string;
      slackMs: number;
      trials?: { count: number; everyMs: number } | undefined;
    };

export type CommitResult =
  | { applied: true; take?: Take }
  /** `guard` is the position of the first one that did not hold, or -1 if they all did and the store is `full`. */
  | { applied: false; guard: number; full?: true };

export interface Take {
  /** In the queue's order, each with the score that it had there. */
  taken: { id: string; score: number; stamp: number }[];
  /** The claims' `at`. */
  at: number;
  /** How many ids the queue still holds. */
  left: number;
  /**
   * Set if a meter kept ids in the queue that were asked for: the position of the first that allowed the fewest, and
   * when it will allow more, or 0 if time alone will not do that.
   */
  stopped?: { meter: number; until: number };
}
