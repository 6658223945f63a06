import type { Profile } from "@agent-reach/protocol/profile";
import type { Vitals } from "../agents/vitals.ts";
import type { Offering } from "../fleet/card.ts";
import type { Form } from "./form.ts";

/** An instance's load: exact on the replica that holds its stream, and slightly stale elsewhere. */
export interface Load {
  active: number;
  readonly concurrency: number;
  /** How long it has been silent. */
  readonly silentMs: number;
  readonly vitals?: Vitals | undefined;
  /** Rises each time that any instance is chosen. */
  lastChosen: number;
}

export interface Candidate {
  instance: string;
  offering: Offering;
  load: Load;
}

/** A candidate, with all that is known of it. */
export interface Contestant extends Candidate {
  /** Why no task should wait for it, if none should. */
  away: string | undefined;
  profile: Profile | undefined;
  /** At work like this task's: after the same upstream agent, if it has one. */
  form: Form;
  /** At all the capability's work. */
  overall: Form;
  /** How many attempts of others have ended since it last ended one, or was picked. */
  passedOver: number;
}

export const isFree = ({ load }: Candidate): boolean => load.active < load.concurrency;
export const busyness = ({ load }: Candidate): number => load.active / load.concurrency;
