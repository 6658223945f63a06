import { type Contestant, isFree } from "./candidate.ts";
import { byVersionAndLoad, leastActive } from "./strategies/least-active.ts";
import type { Hold, Judge, Terms } from "./strategies/strategy.ts";

export interface Entry {
  readonly contestant: Contestant;
  /** How long a task must have waited before it goes there. */
  heldMs: number;
  /** The strategy's hold, which a trial waives. It is not part of `heldMs`. */
  doubt: Hold | undefined;
  why: string | undefined;
  picks: number;
  /** Its last pick was a trial. */
  tried: boolean;
}

export interface ContestTerms extends Terms {
  /** Why the policy's canary was rolled back, if it was. */
  rolledBackFor: string | undefined;
}

export const isExcluded = ({ heldMs }: Entry): boolean => heldMs === Number.POSITIVE_INFINITY;
export const patienceFor = ({ heldMs, doubt }: Entry): number => heldMs + (doubt?.ms ?? 0);

/** The choice among the instances of one queue, as things stand. Rules narrow it in turn, and then it is picked from. */
export class Contest {
  readonly terms: ContestTerms;
  readonly entries: readonly Entry[];
  judge: Judge;
  /** For a filter that reads how busy an instance is, and so must be asked again after each pick. */
  stillAdmits: ((contestant: Contestant) => boolean) | undefined;

  constructor(contestants: readonly Contestant[], terms: ContestTerms) {
    this.terms = terms;
    this.entries = contestants.map((contestant) => ({
      contestant,
      heldMs: 0,
      doubt: undefined,
      why: undefined,
      picks: 0,
      tried: false,
    }));
    this.judge = leastActive(contestants, terms);
  }

  /** Those that are not excluded. */
  get open(): Entry[] {
    return this.entries.filter((entry) => !isExcluded(entry));
  }

  /** Of those that a task can wait for, the ones that it goes to soonest. */
  get favoured(): Entry[] {
    const present = this.open.filter(({ contestant }) => !contestant.away);
    const soonest = present.reduce((least, entry) => Math.min(least, patienceFor(entry)), Number.POSITIVE_INFINITY);
    return present.filter((entry) => patienceFor(entry) === soonest);
  }

  /** A task waits this much longer for the others before it goes to one of these. */
  hold(entries: readonly Entry[], ms: number, why: string): void {
    for (const entry of entries) {
      entry.heldMs += ms;
      entry.why = why;
    }
  }

  exclude(entries: readonly Entry[], why: string): void {
    this.hold(entries, Number.POSITIVE_INFINITY, why);
  }

  /** How much longer a task that has waited `waitedMs` must wait before it can go there. */
  readyIn(entry: Entry, waitedMs: number): number {
    const { doubt, picks, contestant } = entry;
    const rested = doubt?.sparingly ? doubt.ms - (picks > 0 ? 0 : this.terms.now - contestant.form.takenAtMs) : 0;
    return Math.max(0, patienceFor(entry) - waitedMs, rested);
  }

  /** The best of these that is free, for a task that has waited this long. The caller then counts it as busier. */
  pick(entries: readonly Entry[], waitedMs: number): Entry | undefined {
    let best: Ranked | undefined;
    for (const entry of entries) {
      if (!isFree(entry.contestant) || (entry.picks > 0 && this.stillAdmits?.(entry.contestant) === false)) continue;
      const ranked = this.#ranked(entry);
      if ((ranked.trial || this.readyIn(entry, waitedMs) === 0) && (!best || this.#compare(ranked, best) < 0))
        best = ranked;
    }
    if (!best) return undefined;
    best.entry.picks++;
    best.entry.tried = best.trial;
    return best.entry;
  }

  /** All the entries, the best first and the excluded last, whether or not they are free. */
  ranking(): Ranked[] {
    const excluded = this.entries.filter(isExcluded).map((entry) => ({ entry, score: undefined, trial: false }));
    return [
      ...this.open.map((entry) => ({ ...this.#ranked(entry), trial: false })).sort((a, b) => this.#compare(a, b)),
      ...excluded,
    ];
  }

  #ranked(entry: Entry): Ranked {
    const { contestant, heldMs, picks } = entry;
    if (isExcluded(entry)) return { entry, score: undefined, trial: false };
    // A task that has failed once is not risked again.
    const trial = heldMs === 0 && !this.terms.preference.avoid && this.judge.isTrial?.(contestant, picks) === true;
    return { entry, score: this.judge.score(contestant), trial };
  }

  #compare(a: Ranked, b: Ranked): number {
    const { wins } = this.judge;
    const merit = ({ score }: Ranked): number =>
      !wins ? 0 : score === undefined ? -Number.MAX_VALUE : wins === "highest" ? score : -score;
    return (
      Number(b.trial) - Number(a.trial) ||
      (a.trial ? 0 : patienceFor(a.entry) - patienceFor(b.entry) || merit(b) - merit(a)) ||
      byVersionAndLoad(a.entry.contestant, b.entry.contestant)
    );
  }
}

export interface Ranked {
  entry: Entry;
  score: number | undefined;
  trial: boolean;
}
