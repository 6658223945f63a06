import type { FailureData } from "@agent-reach/protocol";
import type { Offering } from "../fleet/card.ts";
import type { TracedWait } from "../telemetry/tracing.ts";
import type { Change } from "./change.ts";
import type { FinalState, Usage } from "./record.ts";

/** How an attempt ended. */
export type Ending =
  | {
      outcome: "succeeded";
      output: string;
      value: unknown;
      offering: Offering | undefined;
      entryIds?: string[] | undefined;
    }
  | { outcome: "failed" | "timed_out" | "lost" | "declined"; error: FailureData }
  | { outcome: "released"; unstarted?: true }
  | { outcome: "deferred"; error: FailureData; afterMs: number }
  | { outcome: "parked"; awaited: readonly string[] };

/** How a task ends. */
export type Conclusion =
  { state: "succeeded"; output: string } | { state: Exclude<FinalState, "succeeded">; error: FailureData };

/** What can happen to a stored task. One that names a stamp does nothing unless that claim is the current one. */
export type TaskEvent =
  /** Was taken for an instance that has this offering, and is about to be assigned. */
  | { type: "claimed"; stamp: number; offering: Offering; input: string }
  /** Its holder has no attempt for the claim. Unless the record says that it ran, there never was one. */
  | { type: "unclaimed"; stamp: number }
  | {
      type: "running";
      stamp: number;
      suspended: boolean;
      awaiting?: readonly string[] | undefined;
      ranMs: number;
      usage?: Usage | undefined;
    }
  | { type: "attempt-ended"; stamp: number; ending: Ending; events?: number | undefined; usage?: Usage | undefined }
  | Termination
  | Amendment
  | { type: "timer"; kind: string }
  | { type: "watched"; replica: string; follow: boolean }
  | { type: "hold-lifted"; hold: string };

/** Ends the task from outside, whatever it is doing. */
export interface Termination {
  type: "terminated";
  state: Exclude<FinalState, "succeeded">;
  error: FailureData;
  /** A hold to lift as well, also if the task is final already. */
  lifts?: string;
}

/**
 * A rule's own change to an unfinished task. `amend` gives false to leave it as it is, a conclusion to end it, or
 * true: a task that has no claim then leaves its queue or its wait, and the gates are asked again.
 */
export interface Amendment {
  type: "amended";
  amend(change: Change): boolean | Conclusion;
}

/** What the task waits for may have come. */
export const woken: Amendment = { type: "amended", amend: ({ record }) => record.state === "waiting" };

/** What to do once a change is committed. Each is only a shortcut: a timer, a sweep or a poll does the same later. */
export type Effect =
  | { type: "queued"; queueId: string }
  | { type: "changed" }
  /** The record's last attempt, which was at this capability and not at a fallback that it names now, has ended. */
  | { type: "attempted"; capability: string; error: FailureData | undefined }
  /** Only of a task whose spans are exported. */
  | { type: "waited"; wait: TracedWait; until: number }
  | { type: "ended"; output: string | undefined }
  | { type: "abort"; instance: string; stamp: number; reason: FailureData }
  | { type: "timer"; at: number; timer: string }
  /** The meter on this index may allow another take. */
  | { type: "room"; index: string }
  /** A pause or a breaker has changed. */
  | { type: "controls" }
  /** `text` is the record as it was stored. */
  | { type: "archivable"; text: string; output: string | undefined };
