import type { ReachError, Reason } from "@agent-reach/protocol";
import type { TaskHandle } from "../caller/handle.ts";

/** A task that failed with nothing left to deal with it. `mesh.task(id).get()` gives its input and whole error. */
export interface DeadLetter {
  /** The task's. */
  id: string;
  capability: string;
  /** Of its error. The message is cut at 512 bytes. */
  reason: Reason;
  message: string;
  /** Of its last attempt. */
  agent?: string | undefined;
  attempts: number;
  labels: Record<string, string>;
  parentId?: string | undefined;
  createdAt: Date;
  failedAt: Date;
}

/** All that is given must match. */
export interface DeadLetterFilter {
  capability?: string | undefined;
  reason?: Reason | undefined;
  agent?: string | undefined;
  labels?: Readonly<Record<string, string>> | undefined;
  /** Bounds on `failedAt`, both inclusive. */
  since?: Date | undefined;
  until?: Date | undefined;
}

export interface ListDeadLettersOptions extends DeadLetterFilter {
  /** 50 by default; at most 1,000. */
  limit?: number | undefined;
  /** The `next` of the page before. */
  page?: string | undefined;
}

export interface DeadLetterPage {
  /** Newest first. */
  letters: DeadLetter[];
  /** Absent on the last page. */
  next?: string | undefined;
  /** How many the namespace has, whatever the filter. Absent for a token that may not read them all. */
  total?: number | undefined;
}

/** Each of `ids` must be a dead letter. A filter that narrows nothing is refused. */
export type DeadLetterSelection = { ids: readonly string[] } | DeadLetterFilter | { all: true };

export interface DryRunOptions {
  /** Gives the letters that it would act on, and changes nothing. */
  dryRun?: boolean | undefined;
}

export interface RetryOptions {
  /** Reuses none of the steps, sleeps, answers and children that succeeded in the run that failed. */
  fromStart?: boolean | undefined;
}

/** It has a `task` or an `error`; in a dry run, neither. */
export interface ReplayOutcome {
  letter: DeadLetter;
  task?: TaskHandle | undefined;
  /** Why it was not replayed. */
  error?: ReachError | undefined;
}

/**
 * Root tasks that ended `failed` or `timed_out`, and any task that ended with `OUTCOME_UNKNOWN`. Replaying one of
 * those may repeat its effect, unless the target drops a repeated `requestId`.
 */
export interface DeadLetters {
  list(options?: ListDeadLettersOptions): Promise<DeadLetterPage>;
  /** Like `replay` and `drop`, it fails with `NOT_FOUND` unless the task is a dead letter now. */
  get(id: string): Promise<DeadLetter>;
  /** As `mesh.retry`, but of two replays at once, only one runs the task. */
  replay<Output = unknown>(id: string, options?: RetryOptions): Promise<TaskHandle<Output>>;
  /** Replays those that are there when it starts, oldest task first. Dependents wait for the new tasks. */
  replayMany(selection: DeadLetterSelection, options?: DryRunOptions & RetryOptions): Promise<ReplayOutcome[]>;
  /** The task stays in history. */
  drop(id: string): Promise<void>;
  /** Gives those that it dropped. */
  dropMany(selection: DeadLetterSelection, options?: DryRunOptions): Promise<DeadLetter[]>;
}
