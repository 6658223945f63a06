import type { Guard, Listing, Write } from "@agent-reach/store";
import { checkFormat } from "../format.ts";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import type { DutyParts } from "../patrol/duty.ts";
import type { Task } from "../task/record.ts";

/** What was put right. "reach doctor" shows these names. */
export type RepairKind = "slot" | "place" | "queue" | "listing" | "index" | "order" | "timer" | "follower" | "claim";

/**
 * Every commit keeps a task's record, its claim and the indexes in step, so a repair's guards state the damage in full.
 * A healthy task fails them, however stale the reads were that cast suspicion on it.
 */
export interface Repair {
  kind: RepairKind;
  /** What was wrong, for the log. */
  damage: string;
  guards: Guard[];
  writes: Write[];
}

export interface Repairs {
  counts: Partial<Record<RepairKind, number>>;
  /** Of the latest. */
  at: number;
}

const format = 1;
const maxLoggedInRound = 20;

export function unchanged({ record: { id }, version, claim }: Task): Guard[] {
  return [
    { on: "version", key: keys.task(id), version },
    { on: "claim", id, stamp: claim?.stamp ?? 0 },
  ];
}

export const lacks = (listing: Listing): Guard => ({ on: "member", ...listing, present: false });
export const has = (listing: Listing): Guard => ({ on: "member", ...listing, present: true });
export const timer = (kind: string, subject: string): Listing => ({ index: keys.timers, member: `${kind}:${subject}` });

export async function readRepairs(reader: Reader): Promise<(Repairs & { version: number }) | undefined> {
  const stored = await reader.record(keys.repairs);
  if (!stored) return undefined;
  const { v, counts, at } = JSON.parse(stored.value) as Repairs & { v: number };
  checkFormat("the count of repairs", v, format);
  return { counts, at, version: stored.version };
}

/** Makes one round's repairs, and keeps count of those that were needed. */
export class Mender {
  readonly #parts: DutyParts;
  readonly #counts = new Map<RepairKind, number>();
  #total = 0;

  constructor(parts: DutyParts) {
    this.#parts = parts;
  }

  async mend(repairs: (Repair | undefined)[]): Promise<void> {
    const { committer } = this.#parts;
    await Promise.all(repairs.map(async (one) => one && (await committer.commit(one)).applied && this.note(one)));
  }

  note({ kind, damage }: Pick<Repair, "kind" | "damage">): void {
    this.#counts.set(kind, (this.#counts.get(kind) ?? 0) + 1);
    if (++this.#total <= maxLoggedInRound) this.#parts.scope.log.warn({ repair: kind }, `repaired: ${damage}`);
  }

  /** Adds the round's counts to the namespace's, which are kept for as long as history after the last repair. */
  async report(): Promise<void> {
    const { scope, reader, committer } = this.#parts;
    if (this.#total === 0) return;
    scope.log.warn({ repairs: Object.fromEntries(this.#counts) }, `the reconciler made ${this.#total} repair(s)`);
    for (let applied = false; !applied; ) {
      const stored = await readRepairs(reader);
      const [counts, version] = [{ ...stored?.counts }, stored?.version ?? 0];
      for (const [kind, count] of this.#counts) counts[kind] = (counts[kind] ?? 0) + count;
      const value = JSON.stringify({ v: format, counts, at: scope.store.now() });
      ({ applied } = await committer.commit({
        guards: [{ on: "version", key: keys.repairs, version }],
        writes: [{ op: "put", key: keys.repairs, version: version + 1, value, ttlMs: scope.limits.historyRetentionMs }],
      }));
    }
  }
}
