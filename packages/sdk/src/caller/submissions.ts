import { backoffMs, frameBytes, ReachError, splitBatch } from "@agent-reach/protocol";
import type { Draft } from "./draft.ts";

export interface Submitter {
  stored(): void;
  failed(error: ReachError): void;
}

export interface Submission {
  readonly ref: number;
  readonly draft: Draft;
  readonly call: boolean;
  readonly submitter: Submitter;
  readonly since: number;
  sends: number;
  /** Why the last send came to nothing. */
  trouble: string | undefined;
  /** How many frames with unwaits its stream had carried when it was sent. */
  unwaitsBefore: number;
}

/** Half the time for which the mesh knows that a final task's id is taken, so that a resend never runs it again. */
export const resendMs = 60_000;

/** The submits that no router has answered. Each is due to be sent, resting after a refusal, or on its way. */
export class Submissions {
  readonly #unanswered = new Map<number, Submission>();
  readonly #due = new Set<Submission>();
  /** With the time at which each is due again. */
  readonly #resting = new Map<Submission, number>();
  #lastRef = 0;

  get hasDue(): boolean {
    return this.#due.size > 0;
  }

  /** Whether any is held up, and so needs `tick`. */
  get hasHeld(): boolean {
    return this.#due.size > 0 || this.#resting.size > 0;
  }

  add(draft: Draft, call: boolean, submitter: Submitter, now: number): Submission {
    this.#lastRef = (this.#lastRef + 1) % 2 ** 30;
    const ref = this.#lastRef;
    const submission = { ref, draft, call, submitter, since: now, sends: 0, trouble: undefined, unwaitsBefore: 0 };
    this.#unanswered.set(ref, submission);
    this.#due.add(submission);
    return submission;
  }

  get(ref: number): Submission | undefined {
    return this.#unanswered.get(ref);
  }

  remove(submission: Submission): void {
    this.#unanswered.delete(submission.ref);
    this.#due.delete(submission);
    this.#resting.delete(submission);
  }

  /** One frame's worth, oldest first. They count as sent. */
  takeDue(maxTasks: number, now: number): Submission[] {
    const [taken = []] = splitBatch(this.#due, ({ draft }) => draft.bytes, frameBytes, maxTasks);
    return taken.filter((submission) => {
      this.#due.delete(submission);
      if (submission.sends > 0 && this.#expire(submission, now, undefined)) return false;
      submission.sends++;
      return true;
    });
  }

  rest(submission: Submission, trouble: string, now: number): void {
    submission.trouble = trouble;
    this.#resting.set(submission, now + backoffMs(submission.sends, 100, 2_000));
  }

  /** The stream broke: all are due again, in their first order. */
  reset(): void {
    this.#resting.clear();
    this.#due.clear();
    for (const submission of this.#unanswered.values()) this.#due.add(submission);
  }

  /** Wakes those that have rested. During an `outage`, which says what is wrong, it fails those that waited too long. */
  tick(now: number, outage: string | undefined): void {
    for (const [submission, dueAt] of this.#resting) {
      if (dueAt > now) continue;
      this.#resting.delete(submission);
      this.#due.add(submission);
    }
    if (outage === undefined) return;
    for (const submission of this.#due) if (!this.#expire(submission, now, outage)) break;
  }

  failAll(error: ReachError): void {
    for (const submission of this.#unanswered.values()) {
      this.remove(submission);
      submission.submitter.failed(error);
    }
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
