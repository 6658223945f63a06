import type { Budget, ReachError } from "@agent-reach/protocol";
import type { WaitOptions } from "../caller/handle.ts";
import type { FinalState, TaskState } from "../caller/task-info.ts";
import type { BudgetStatus } from "../values/budget.ts";

/** A batch's items, counted at one instant. */
export interface BatchStatus {
  name: string;
  /** The sum of the five that follow. */
  total: number;
  unfinished: number;
  succeeded: number;
  failed: number;
  timedOut: number;
  canceled: number;
  createdAt: Date;
  /** Both are absent while an item is unfinished. */
  endedAt?: Date | undefined;
  expiresAt?: Date | undefined;
  budget?: BudgetStatus | undefined;
}

export interface BatchResult<Output = unknown> {
  key: string;
  /** The item's latest task. */
  taskId: string;
  state: TaskState;
  /** A final item has one of the two. The error is `NOT_FOUND` if its task has expired from history. */
  output?: Output;
  error?: ReachError;
  /** Set if a breaker's fallback stood in for this capability. */
  fallbackFrom?: string;
}

export interface BatchResultsOptions {
  /** Only items in any of these. */
  state?: FinalState | readonly FinalState[] | undefined;
}

export interface BatchRetryOptions {
  /** Runs canceled items again too. */
  canceled?: boolean | undefined;
  /** Only the items with these keys. */
  keys?: readonly string[] | undefined;
  /** Aborting it leaves the rest as they are. */
  signal?: AbortSignal | undefined;
}

export interface BatchRetryOutcome {
  retried: number;
  /** How many cannot run again, as when their capability is gone, and why the first cannot. */
  refused: number;
  error?: ReachError | undefined;
}

/** The tasks that were submitted under one name. All but `forget` fail with `NOT_FOUND` if there are none. */
export interface Batch<Output = unknown> {
  readonly name: string;
  status(): Promise<BatchStatus>;
  /** Waits, through any outage, until no item is unfinished. */
  wait(options?: WaitOptions): Promise<BatchStatus>;
  /** Yields each item as it is now, in the order of their submits. It does not wait for unfinished ones. */
  results(options?: BatchResultsOptions): AsyncGenerator<BatchResult<Output>, void>;
  /** Cancels the unfinished items, and gives their number. */
  cancel(reason?: string): Promise<number>;
  /** Runs the items that failed or timed out again, as new tasks that take their places. It pauses on a full queue. */
  retryFailed(options?: BatchRetryOptions): Promise<BatchRetryOutcome>;
  /** Raises or lowers the limits that are given. The others stay, and so does what is spent. It starts nothing. */
  setBudget(budget: Budget): Promise<BatchStatus>;
  /** Frees the name and the keys, once every item has ended. False if there was no such batch. */
  forget(): Promise<boolean>;
}

export interface BatchPage {
  /** The one that was last submitted to comes first. */
  batches: BatchStatus[];
  /** Absent on the last page. */
  next?: string | undefined;
}

export interface Batches {
  /** The batch that `submitMany` filled under this name, in any program. */
  batch<Output = unknown>(name: string): Batch<Output>;
  /** A page of batches. `limit` is 50 by default, and at most 1,000; `page` is the `next` of the page before. */
  batches(options?: { limit?: number | undefined; page?: string | undefined }): Promise<BatchPage>;
}
