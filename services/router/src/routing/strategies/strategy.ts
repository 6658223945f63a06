import type { Policy } from "@agent-reach/config/policies";
import type { Preference } from "../../task/selector.ts";
import type { Contestant } from "../candidate.ts";

/** Pure. It is given the instances that set the standard, and is then asked about them and about any other. */
export type Strategy = (rivals: readonly Contestant[], terms: Terms) => Judge;

export interface Terms {
  policy: Policy | undefined;
  preference: Preference;
  patienceMs: number;
  now: number;
}

/** Its answers follow the load as it changes. A tie goes to the newest version, and then to the least busy. */
export interface Judge {
  /** Undefined comes last. */
  score(contestant: Contestant): number | undefined;
  /** With none, the score is only shown. */
  wins?: "lowest" | "highest";
  /** For people: what the score is made of. */
  note(contestant: Contestant): string;
  /** Whether it gets a task whatever its score, so that the score can be learned. It has had `picks` of these. */
  isTrial?(contestant: Contestant, picks: number): boolean;
  /** How long a task should wait for a better one before it goes to this one. */
  hold?(contestant: Contestant): Hold | undefined;
}

export interface Hold {
  /** Infinite for one that may not have the task at all. */
  ms: number;
  /** For people. It follows the instance's name. */
  why: string;
  /** Even then it gets only one task in that time. */
  sparingly?: boolean | undefined;
}

export const percent = (share: number): string => `${Math.round(share * 100)}%`;
