import type { Usage } from "../values/usage.ts";

export type TotalsDimension = "time" | "capability" | "caller" | "agent";

export interface TotalsOptions {
  /** How far back to sum. An hour by default. */
  spanMs?: number | undefined;
  /** Where the span ends. By default now. */
  until?: Date | undefined;
  /** What tells rows apart. With none, one row sums everything. */
  by?: TotalsDimension | readonly TotalsDimension[] | undefined;
  /** All of these that are given must match. */
  capability?: string | undefined;
  caller?: string | undefined;
  agent?: string | undefined;
}

export interface Totals {
  /** The span that was summed: the one asked for, widened to whole steps and cut off at the present. */
  since: Date;
  until: Date;
  /** The time that one row covers, by `time`. */
  stepMs: number;
  /** By time, and then the busiest first. Where nothing happened there is no row. */
  rows: TotalsRow[];
  /** There were more than 10,000 rows. */
  truncated: boolean;
}

/** Each thing counts at the time that it happened, so a task's submit and its ending may be in two rows. */
export interface TotalsRow {
  /** These four are there if `by` names them. What no agent had a part in has none, and a read of context no capability. */
  at?: Date | undefined;
  capability?: string | undefined;
  caller?: string | undefined;
  agent?: string | undefined;
  submitted: number;
  /** Tasks that an agent took; and those that were refused, or gave up, for want of one. */
  found: number;
  unfound: number;
  succeeded: number;
  failed: number;
  timedOut: number;
  canceled: number;
  /** Attempts that have ended; those that failed, timed out or were lost; and those that another followed. */
  attempts: number;
  failedAttempts: number;
  retries: number;
  usage: Usage;
  /** From when a task was queued until an agent first took it. */
  waitMs?: Percentiles | undefined;
  /** How long attempts took. */
  runMs?: Percentiles | undefined;
  /** Reads and searches of context that found something, and those that did not. */
  contextHits: number;
  contextMisses: number;
}

/** Estimated from a histogram. */
export interface Percentiles {
  p50: number;
  p95: number;
}

/** All of one capability's queues together. */
export interface QueueStatus {
  capability: string;
  /** Its tasks that have not ended; and those of them that are free to start, and that no instance has taken. */
  unfinished: number;
  queued: number;
  /** The first of those, and how long it has been queued. */
  oldest?: { taskId: string; queuedMs: number } | undefined;
  /** The instances that offer it and take work, and their slots, which they share among all their capabilities. */
  instances: number;
  slots: number;
  busySlots: number;
  /** By a pause of the capability, or of everything. */
  paused: boolean;
  /** Absent unless its policy has one. */
  breaker?: BreakerStatus | undefined;
}

export interface BreakerStatus {
  /** It is `half_open` from when a trial is due until one succeeds or fails. */
  state: "closed" | "open" | "half_open";
  /** While it is open: when it lets a trial through. */
  trialAt?: Date | undefined;
  /** The instances whose own breakers are not closed. */
  trippedInstances: string[];
}

export interface Alert {
  /** The same in the notice that it fired and in the one that it cleared. */
  id: string;
  kind: "failures" | "latency" | "backlog" | "no_agent" | "untaken" | (string & {});
  capability: string;
  firedAt: Date;
  /** A share from 0 to 1 for `failures`, tasks for `backlog`, and otherwise milliseconds. */
  value: number;
  threshold: number;
  message: string;
  nextStep: string;
  /** A task that shows it. */
  taskId?: string | undefined;
}

/** Each covers the capabilities whose tasks the caller may read. */
export interface Monitoring {
  /** Sums of what the mesh has done. They lag the tasks by a few seconds. */
  totals(options?: TotalsOptions): Promise<Totals>;

  /** How each capability stands just now, by name. */
  queues(filter?: { capability?: string | undefined }): Promise<QueueStatus[]>;

  /** The alerts that have fired and have not cleared, oldest first. */
  alerts(): Promise<Alert[]>;
}
