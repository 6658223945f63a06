import { keys } from "../keys.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Owner } from "./attempts.ts";

/** What the holder believes that an instance has claimed. */
export interface Believed {
  /** The stamps of its attempts. */
  stamps(): number[];
  /** Also true while the claim is on its way to becoming an attempt. */
  knows(stamp: number): boolean;
  isOver(stamp: number): void;
}

/** The store refuses a call that is over 30 s old, so after this long a failed one can no longer take effect. */
const doubtMs = 35_000;
/** Even an idle instance is looked at this often: a failover of the store can bring back a claim that had ended. */
const idleLookMs = 10_000;
const maxHeld = 1_000_000;

/** Compares an instance's attempts with its held index, which is the truth. This is what makes a lost abort harmless. */
export class ClaimAudit {
  readonly #parts: { ledger: Ledger; reader: Reader };
  readonly #owner: Owner;
  readonly #believed: Believed;
  #strays = new Set<number>();
  #doubtUntil = 0;
  #lookedAt = performance.now();

  constructor(parts: { ledger: Ledger; reader: Reader }, owner: Owner, believed: Believed) {
    this.#parts = parts;
    this.#owner = owner;
    this.#believed = believed;
  }

  /** A call to the store had an unknown outcome, so it may hold claims that this replica has not heard of. */
  doubt(): void {
    this.#doubtUntil = performance.now() + doubtMs;
  }

  async run(): Promise<void> {
    const { ledger, reader } = this.#parts;
    const before = this.#believed.stamps();
    const now = performance.now();
    const idle = before.length === 0 && this.#strays.size === 0 && now > this.#doubtUntil;
    if (idle && now - this.#lookedAt < idleLookMs) return;
    this.#lookedAt = now;
    const claims = await reader.range({ index: keys.held(this.#owner.id), limit: maxHeld });
    const stamps = new Set(claims.map(({ score }) => score));
    for (const stamp of before) if (!stamps.has(stamp)) this.#believed.isOver(stamp);
    // A claim can be unknown because its take or its ending is under way; one that is unknown twice is nobody's.
    const strays = claims.filter(({ score }) => !this.#believed.knows(score));
    const certain = strays.filter(({ score }) => this.#strays.has(score));
    this.#strays = new Set(strays.map(({ score }) => score));
    await Promise.all(
      certain.map(({ member, score }) =>
        ledger.apply(member, { type: "unclaimed", stamp: score }, undefined, this.#owner.fence),
      ),
    );
  }
}
