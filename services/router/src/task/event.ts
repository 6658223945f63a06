import type { FailureData } from "@agent-reach/protocol";
import type { Offering } from "../fleet/card.ts";
import type { FinalState } from "./record.ts";

/** How an attempt ended. */
export type Ending =
  | { outcome: "succeeded"; output: string; value: unknown; offering: Offering | undefined }
  | { outcome: "failed" | "timed_out" | "lost"; error: FailureData }
  | { outcome: "released" };

/** What can happen to a stored task. One that names a stamp does nothing unless that claim is the current one. */
export type TaskEvent =
  /** Was taken for an instance that has this offering, and is about to be assigned. */
  | { type: "claimed"; stamp: number; offering: Offering; input: string }
  /** Was taken but never assigned, so there was no attempt. */
  | { type: "unclaimed"; stamp: number }
  | { type: "running"; stamp: number; suspended: boolean; ranMs: number }
  | { type: "attempt-ended"; stamp: number; ending: Ending; events?: number }
  | Termination
  | { type: "timer"; kind: string }
  /** What it waits for may have come: the gates are asked again. */
  | { type: "woken" }
  | { type: "watched"; replica: string; follow: boolean }
  | { type: "hold-lifted"; hold: string };

/** Ends the task from outside, whatever it is doing. */
export interface Termination {
  type: "terminated";
  state: Exclude<FinalState, "succeeded">;
  error: FailureData;
  onlyIfQueued?: boolean;
  /** A hold to lift as well, also if the task is final already. */
  lifts?: string;
}

/** What to do once a change is committed. Each is only a shortcut: a timer, a sweep or a poll does the same later. */
export type Effect =
  | { type: "queued"; queueId: string }
  | { type: "changed" }
  | { type: "ended"; output: string | undefined }
  | { type: "abort"; instance: string; stamp: number; reason: FailureData }
  | { type: "timer"; at: number }
  /** `text` is the record as it was stored. */
  | { type: "archivable"; text: string; output: string | undefined };
