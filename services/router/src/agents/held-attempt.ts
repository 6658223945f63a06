import type { FailureData, Limits } from "@agent-reach/protocol";
import type { Offering } from "../fleet/card.ts";
import { maxEventNumber } from "../progress/timeline.ts";
import { attemptsEnded } from "../rules/parking/folding.ts";
import { failure } from "../task/failures.ts";
import { mayHaveStarted, type Task, type Usage } from "../task/record.ts";

/** An attempt as the replica that holds its instance's stream knows it. Times are `performance.now()`. */
export class HeldAttempt {
  task: Task;
  readonly stamp: number;
  readonly fence: string;
  readonly number: number;
  /** Undefined if the instance has since replaced its card with one that lacks the capability. */
  readonly offering: Offering | undefined;
  accepted = false;
  /** It began on an earlier stream. */
  adopted = false;
  /** Once its accept is overdue: the number of the heartbeat that was then sent. */
  proddedBy: number | undefined;
  /** Its ending is being committed. */
  over = false;
  /** Its running or suspended state is being committed. */
  writing = false;
  suspended = false;
  /** All that its handler waits for, if the instance has said. The record has this very list once it is committed. */
  awaiting: readonly string[] | undefined;
  /** When it was assigned or told to start, or last suspended or resumed. */
  since: number;
  lastEvent = 0;
  /** Its total usage, while the record has an older one. */
  uncharged: Usage | undefined;
  /** Settles once its events so far are in the log, or given up. */
  published: Promise<unknown> | undefined;
  appendedAt = Number.NEGATIVE_INFINITY;
  #followers: Set<string> | undefined;
  #ranMsBefore: number;
  #ranMsAtActivity: number;

  constructor(task: Task, stamp: number, offering: Offering | undefined, now: number, ranMs = 0) {
    this.task = task;
    this.stamp = stamp;
    this.fence = String(stamp);
    this.number = attemptsEnded(task.record) + 1;
    this.offering = offering;
    this.since = now;
    this.#ranMsBefore = mayHaveStarted(task.record) ? ranMs : 0;
    this.#ranMsAtActivity = this.#ranMsBefore;
  }

  /** The replicas that are sent its events ahead of the log. */
  get followers(): Set<string> {
    const { followed, watchers } = this.task.record;
    this.#followers ??= new Set(followed && watchers);
    return this.#followers;
  }

  get occupiesSlot(): boolean {
    return !this.over && !this.suspended;
  }

  /** A handler that waits for its accept to be committed has not begun to run. */
  ranMs(now: number): number {
    return this.#ranMsBefore + (this.suspended || !mayHaveStarted(this.task.record) ? 0 : now - this.since);
  }

  committed(task: Task, now: number): void {
    if (!mayHaveStarted(this.task.record)) this.since = now;
    this.task = task;
  }

  setSuspended(suspended: boolean, now: number): void {
    this.#ranMsBefore = this.ranMs(now);
    this.suspended = suspended;
    this.since = now;
    this.showedLife(now);
  }

  showedLife(now: number): void {
    this.accepted = true;
    this.#ranMsAtActivity = this.ranMs(now);
  }

  /** How many events it sent in all, if that can be known: an earlier stream may have carried some uncounted. */
  eventCount(reported: number): number | undefined {
    return this.adopted && reported === 0 ? undefined : Math.min(Math.max(reported, this.lastEvent), maxEventNumber);
  }

  /** The timeout that it has passed, if any. */
  overdue(now: number, limits: Limits): FailureData | undefined {
    const { timeoutMs, idleTimeoutMs = timeoutMs === undefined ? limits.idleTimeoutMs : undefined } = this.task.record;
    const ranMs = this.ranMs(now);
    if (timeoutMs !== undefined && ranMs >= timeoutMs) {
      return failure("TIMED_OUT", `attempt ${this.number} ran for longer than its timeoutMs of ${timeoutMs}`, true);
    }
    if (idleTimeoutMs !== undefined && ranMs - this.#ranMsAtActivity >= idleTimeoutMs) {
      const advice = "have the handler call task.progress, or raise idleTimeoutMs";
      return failure("TIMED_OUT", `attempt ${this.number} showed no progress for ${idleTimeoutMs} ms; ${advice}`, true);
    }
    return undefined;
  }
}
