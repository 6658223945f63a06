import type { Policy } from "@agent-reach/config/policies";
import type { SignsOfCapability } from "./signs.ts";
import type { Stall } from "./untaken.ts";

/** A capability's totals over the window. */
export interface Sums {
  succeeded: number;
  /** Those that timed out too. */
  failed: number;
  /** Those of `failed` that no agent ever took. */
  unfound: number;
  attempts: number;
  p95Ms: number;
}

/** All that one look has learned of one capability. */
export interface Facts {
  capability: string;
  now: number;
  policy: Policy | undefined;
  /** No agent offers it any more, and it has no unfinished task. */
  forgotten: boolean;
  queued: number;
  first: { id: string; queuedAt: number } | undefined;
  /** What keeps its work from being taken, whatever the selector. */
  obstacle: { reason: string; message: string; nextStep: string };
  /** Whether an instance offers it, as the registry last said. For `otherName`, whether the latest name is registered. */
  served: boolean;
  registryAnswers: boolean;
  signs: SignsOfCapability;
  stall: Stall | undefined;
  /** Undefined if the hub did not answer, or no sign gave a reason to ask it. */
  sums: Sums | undefined;
}
