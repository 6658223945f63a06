import type { Submitter } from "../callers/submitter.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Lookup } from "../history/lookup.ts";
import type { Candidate } from "./appender.ts";

export interface TriggerParts {
  roster: RosterFollower;
  lookup: Lookup;
  submitter: Submitter;
}

/** Stores the runs that some notices start, or gives no promise if they start none. It is safe to repeat. */
export type Triggers = (candidates: readonly Candidate[]) => Promise<unknown> | undefined;

/** The configuration in force lists no workflows. */
export async function triggersOf(_parts: TriggerParts): Promise<Triggers> {
  return () => undefined;
}
