import { fromFailure, oncePerTurn, type ReachError } from "@agent-reach/protocol";
import { type ExchangeResponse, RouterService } from "@agent-reach/protocol/router";
import { type Connection, closedError } from "../connection/connection.ts";
import { outsideTask } from "../connection/current-task.ts";
import { Link } from "../connection/link.ts";
import type { Draft } from "./draft.ts";
import { type Submission, Submissions, type Submitter } from "./submissions.ts";
import { type Waiter, Waits } from "./waits.ts";

const tickMs = 100;
/** With their ids at the longest, this many waits and unwaits stay well inside a frame. */
const maxWaitsInFrame = 5_000;

/** The one stream that carries all of a program's submits and waits. */
export class Exchange {
  readonly #connection: Connection;
  readonly #link: Link<typeof RouterService.method.exchange>;
  readonly #submissions = new Submissions();
  readonly #waits = new Waits();
  readonly #flushSoon = oncePerTurn(() => this.#flush());
  /** Runs only while submissions are held up. */
  #ticker: NodeJS.Timeout | undefined;
  #outage: string | undefined;
  #unwaitFrames = 0;
  #stopped: ReachError | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#link = new Link(connection, RouterService.method.exchange, {
      welcomed: () => {
        this.#outage = undefined;
        this.#flush();
      },
      receive: (frame) => this.#receive(frame),
      drained: () => this.#flush(),
      broken: (error) => {
        if (this.#outage === undefined) {
          this.#submissions.reset();
          this.#waits.reset();
        }
        this.#outage = error.message;
        this.#flush();
      },
      refused: (error) => this.#stop(error),
    });
  }

  /** Tries each router once. */
  open(): Promise<void> {
    return this.#link.open(0);
  }

  submit(draft: Draft, submitter: Submitter): Submission {
    return this.#add(draft, false, submitter);
  }

  /** Submits, and waits from the moment that the task is stored. */
  call(draft: Draft, caller: Submitter & Waiter): Submission {
    return this.#add(draft, true, caller);
  }

  isUnanswered(submission: Submission): boolean {
    return this.#submissions.get(submission.ref) === submission;
  }

  /** It is not sent again, and its answer is ignored. */
  withdraw(submission: Submission): void {
    this.#submissions.remove(submission);
  }

  wait(taskId: string, waiter: Waiter): void {
    if (this.#stopped) throw this.#stopped;
    this.#waits.add(taskId, waiter, false);
    outsideTask(this.#flushSoon);
  }

  unwait(taskId: string, waiter: Waiter): void {
    this.#waits.remove(taskId, waiter);
    outsideTask(this.#flushSoon);
  }

  close(): void {
    this.#link.close();
    this.#stop(closedError());
  }

  #add(draft: Draft, call: boolean, submitter: Submitter): Submission {
    if (this.#stopped) throw this.#stopped;
    outsideTask(this.#flushSoon);
    return this.#submissions.add(draft, call, submitter, performance.now());
  }

  #flush(): void {
    const { maxBatchTasks } = this.#connection.limits;
    while (this.#link.writable && (this.#submissions.hasDue || this.#waits.hasChanges)) {
      const submissions = this.#submissions.takeDue(maxBatchTasks, performance.now()).map((submission) => {
        submission.unwaitsBefore = this.#unwaitFrames;
        return { ref: submission.ref, task: submission.draft.spec, call: submission.call };
      });
      const { unwaits, waits } = this.#waits.takeChanges(Math.min(maxBatchTasks - submissions.length, maxWaitsInFrame));
      if (unwaits.length > 0) this.#unwaitFrames++;
      this.#link.send({ submissions, unwaits, waits });
    }
    if (this.#submissions.hasHeld) {
      this.#ticker ??= setTimeout(() => {
        this.#ticker = undefined;
        this.#submissions.tick(performance.now(), this.#outage);
        this.#flush();
      }, tickMs);
    }
  }

  #receive({ stored, refusals, outcomes }: ExchangeResponse): void {
    for (const ref of stored) {
      const submission = this.#submissions.get(ref);
      if (submission) this.#stored(submission);
    }
    for (const { ref, error } of refusals) {
      const submission = this.#submissions.get(ref);
      if (!submission || !error) continue;
      if (error.reason === "UNAVAILABLE") {
        this.#submissions.rest(submission, error.message, performance.now());
        this.#flushSoon();
      } else {
        this.#submissions.remove(submission);
        submission.submitter.failed(fromFailure(error));
      }
    }
    for (const outcome of outcomes) this.#waits.settle(outcome);
  }

  #stored(submission: Submission): void {
    const { draft, submitter } = submission;
    this.#submissions.remove(submission);
    if (submission.call) {
      // Two calls can name the same child, and then the unwait of one may have undone the wait of the other.
      const held = !draft.parent || submission.unwaitsBefore === this.#unwaitFrames;
      this.#waits.add(draft.id, submitter as Submitter & Waiter, held);
      if (!held) this.#flushSoon();
    }
    submitter.stored();
  }

  #stop(error: ReachError): void {
    this.#stopped ??= error;
    clearTimeout(this.#ticker);
    this.#submissions.failAll(error);
    this.#waits.failAll(error);
  }
}
