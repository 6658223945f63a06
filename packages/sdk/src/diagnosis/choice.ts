import type * as wire from "@agent-reach/protocol/diagnosis";
import { dateIfSet } from "../values/time.ts";

/** How an instance is chosen for a task, or was for its latest attempt. */
export interface RoutingChoice {
  /** "least_active", "lowest_latency", "load", "profile", "adaptive" or "expression". */
  strategy: string;
  /** When the choice was made. Absent if these are the candidates as they stand now. */
  at?: Date | undefined;
  /** The best first, and the excluded last. At most 20. */
  candidates: Candidate[];
  /** How many more there are, or were. */
  omitted: number;
}

export interface Candidate {
  /** Absent for an agent that has no live instance. */
  instance?: string | undefined;
  agent: string;
  /** Of the capability. */
  version: string;
  /**
   * The lowest wins under "least_active", "lowest_latency" and "load", and otherwise the highest. Absent if it was
   * excluded, or if nothing is known to score it by.
   */
  score?: number | undefined;
  /** It ran, or runs, the latest attempt. */
  chosen: boolean;
  /** It could not have the task, even with a free slot. */
  excluded: boolean;
  /** For people: why it was excluded or passed over, or what its score is made of. */
  note: string;
}

export function toChoice({ strategy, atMs, candidates, omitted }: wire.Choice): RoutingChoice {
  return { strategy, at: dateIfSet(atMs), candidates: candidates.map(toCandidate), omitted };
}

function toCandidate({ instance, agent, version, score, chosen, excluded, note }: wire.Candidate): Candidate {
  return { instance: instance || undefined, agent, version, score, chosen, excluded, note };
}
