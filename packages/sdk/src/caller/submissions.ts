import { backoffMs, ChurnMap, ChurnSet, frameBytes, ReachError, splitBatch } from "@agent-reach/protocol";
import type { Draft } from "./draft.ts";

export interface Submitter {
  /** `earlierId` is set for a duplicate, and names the task that has its key. `ended` is true for a child that is final. */
  stored(earlierId?: string, ended?: boolean): void;
  failed(error: ReachError): void;
}

export interface Submission {
  readonly ref: number;
  readonly draft: Draft;
  readonly call: boolean;
  readonly submitter: Submitter;
  readonly since: number;
  readonly lane: Lane | undefined;
  sends: number;
  /** Why the last send came to nothing. */
  trouble: string | undefined;
  /** How many frames with unwaits its stream had carried when it was sent. */
  unwaitsBefore: number;
}

/**
 * The unanswered submits of one ordering key, in order. A router keeps their order only within a frame, so as many
 * as fit go in one, and the rest wait until all of those are answered.
 */
class Lane {
  readonly key: string;
  readonly members = new Set<Submission>();
  readonly onTheirWay = new Set<Submission>();
  /** Set when one was refused for now: the time at which the lane is due again. */
  restsUntil: number | undefined;

  constructor(key: string) {
    this.key = key;
  }
}

/** Half the time for which the mesh knows that a final task's id is taken, so that a resend never runs it again. */
export const resendMs = 60_000;

/**
 * The submits that no router has answered. Each is due to be sent, resting after a refusal, or on its way; those with
 * an ordering key are so as one lane.
 */
export class Submissions {
  readonly #unanswered = new ChurnMap<number, Submission>();
  readonly #lanes = new Map<string, Lane>();
  readonly #due = new ChurnSet<Submission | Lane>();
  /** With the time at which each is due again. */
  readonly #resting = new Map<Submission | Lane, number>();
  #lastRef = 0;

  get size(): number {
    return this.#unanswered.size;
  }

  get hasDue(): boolean {
    return this.#due.size > 0;
  }

  /** Whether any is held up, and so needs `tick`. */
  get hasHeld(): boolean {
    return this.#due.size > 0 || this.#resting.size > 0;
  }

  add(draft: Draft, call: boolean, submitter: Submitter, since: number): Submission {
    this.#lastRef = (this.#lastRef + 1) % 2 ** 30;
    const ref = this.#lastRef;
    const lane = draft.orderingKey === undefined ? undefined : this.#laneOf(draft.orderingKey);
    const submission = { ref, draft, call, submitter, since, lane, sends: 0, trouble: undefined, unwaitsBefore: 0 };
    this.#unanswered.set(ref, submission);
    if (lane) lane.members.add(submission);
    else this.#due.add(submission);
    return submission;
  }

  get(ref: number): Submission | undefined {
    return this.#unanswered.get(ref);
  }

  remove(submission: Submission): void {
    if (!this.#unanswered.delete(submission.ref)) return;
    const { lane } = submission;
    lane?.members.delete(submission);
    if (lane?.members.size) {
      this.#answered(lane, submission);
      return;
    }
    if (lane) this.#lanes.delete(lane.key);
    this.#due.delete(lane ?? submission);
    this.#resting.delete(lane ?? submission);
  }

  /** One frame's worth, oldest first. They count as sent. */
  takeDue(maxTasks: number, now: number): Submission[] {
    const [taken = []] = splitBatch(this.#eachDue(), ({ draft }) => draft.bytes, frameBytes, maxTasks);
    return taken.filter((submission) => {
      if (submission.sends > 0 && this.#expire(submission, now, undefined)) return false;
      this.#due.delete(submission.lane ?? submission);
      submission.lane?.onTheirWay.add(submission);
      submission.sends++;
      return true;
    });
  }

  rest(submission: Submission, trouble: string, now: number): void {
    submission.trouble = trouble;
    const until = now + backoffMs(submission.sends, 100, 2_000);
    const { lane } = submission;
    if (lane) {
      lane.restsUntil ??= until;
      this.#answered(lane, submission);
    } else {
      this.#resting.set(submission, until);
    }
  }

  /** The stream broke: all are due again, in their first order. */
  reset(): void {
    this.#resting.clear();
    this.#due.clear();
    for (const lane of this.#lanes.values()) {
      lane.onTheirWay.clear();
      lane.restsUntil = undefined;
    }
    for (const submission of this.#unanswered.values()) this.#due.add(submission.lane ?? submission);
  }

  /** Wakes those that have rested. During an `outage`, which says what is wrong, it fails those that waited too long. */
  tick(now: number, outage: string | undefined): void {
    for (const [rested, dueAt] of this.#resting) {
      if (dueAt > now) continue;
      this.#resting.delete(rested);
      this.#due.add(rested);
    }
    if (outage === undefined) return;
    for (const submission of this.#unanswered.values()) if (!this.#expire(submission, now, outage)) break;
  }

  failAll(error: ReachError): void {
    for (const submission of this.#unanswered.values()) {
      this.remove(submission);
      submission.submitter.failed(error);
    }
  }

  #laneOf(key: string): Lane {
    let lane = this.#lanes.get(key);
    if (!lane) {
      lane = new Lane(key);
      this.#lanes.set(key, lane);
      this.#due.add(lane);
    }
    return lane;
  }

  *#eachDue(): Generator<Submission> {
    for (const due of this.#due) {
      if (due instanceof Lane) yield* due.members;
      else yield due;
    }
  }

  /** The last answer to a frame lets its lane go on. */
  #answered(lane: Lane, submission: Submission): void {
    if (!lane.onTheirWay.delete(submission) || lane.onTheirWay.size > 0) return;
    if (lane.restsUntil === undefined) this.#due.add(lane);
    else this.#resting.set(lane, lane.restsUntil);
    lane.restsUntil = undefined;
  }

  #expire(submission: Submission, now: number, outage: string | undefined): boolean {
    if (now - submission.since < resendMs) return false;
    this.remove(submission);
    const { id } = submission.draft;
    const cause = outage ?? submission.trouble ?? "the stream broke";
    const advice = submission.sends > 0 ? `it may be stored all the same: see "reach task ${id}"` : "it was never sent";
    const message = `no router confirmed the task within ${resendMs / 1000} s (${cause}); ${advice}`;
    submission.submitter.failed(new ReachError("UNAVAILABLE", message, { taskId: id }));
    return true;
  }
}
