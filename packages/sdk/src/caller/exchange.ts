import { fromFailure, oncePerTurn, type ReachError } from "@agent-reach/protocol";
import { type ExchangeResponse, RouterService } from "@agent-reach/protocol/router";
import { type Connection, closedError } from "../connection/connection.ts";
import { outsideTask } from "../connection/current-task.ts";
import { Link } from "../connection/link.ts";
import type { Draft } from "./draft.ts";
import { EarlyOutputs } from "./early-outputs.ts";
import { type Submission, Submissions, type Submitter } from "./submissions.ts";
import { type Waiter, Waits } from "./waits.ts";
import { Watches } from "./watches.ts";

type ExchangeLink = Link<typeof RouterService.method.exchange>;

const tickMs = 100;
/** How long a stream that is not kept alive stays open for the next task. */
const idleMs = 500;
/** With their ids at the longest, this many waits, and as many watches, stay well inside a frame. */
const maxWaitsInFrame = 5_000;
/** A router decodes a frame whole, and what then awaits its turn for long is costly garbage. */
const maxSubmissionsInFrame = 128;

/** The one stream that carries all of a program's submits, waits and watches. */
export class Exchange {
  readonly watches: Watches = new Watches(() => this.#flushSoon());
  readonly #connection: Connection;
  /** Undefined while it is closed for being idle. */
  #link: ExchangeLink | undefined;
  readonly #submissions = new Submissions();
  readonly #waits = new Waits();
  readonly #series = new Set<EarlyOutputs>();
  #lastSeries = 0;
  readonly #flushSoon = oncePerTurn(
    () => this.#flush(),
    (run) => outsideTask(() => setImmediate(run)),
  );
  /** Runs only while submissions are held up. */
  #ticker: NodeJS.Timeout | undefined;
  #keepAlive = true;
  #used = false;
  /** Until its first use it is not kept alive, as an agent's stream keeps the process running. */
  #spared = false;
  #idleTimer: NodeJS.Timeout | undefined;
  #outage: string | undefined;
  #unwaitFrames = 0;
  #stopped: ReachError | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Tries each router once. */
  open(): Promise<void> {
    this.#link = this.#newLink();
    return this.#link.open(0);
  }

  keepAlive(on: boolean): void {
    this.#keepAlive = on;
    this.#spared = false;
    this.#flushSoon();
  }

  /** Most agents call nobody, and each connection costs its router memory and heartbeats. */
  closeUntilUsed(): void {
    this.#spared = !this.#used;
    this.#flushSoon();
  }

  submit(draft: Draft, submitter: Submitter): Submission {
    return this.#add(draft, false, submitter);
  }

  /** Submits, and waits from the moment that the task is stored. */
  call(draft: Draft, caller: Submitter & Waiter): Submission {
    return this.#add(draft, true, caller);
  }

  /** Runs `send`, which may mark its submissions as one series. */
  async inSeries<Result>(send: (early: EarlyOutputs) => Promise<Result>): Promise<Result> {
    this.#lastSeries = (this.#lastSeries % 2 ** 30) + 1;
    const early = new EarlyOutputs(this.#lastSeries);
    this.#series.add(early);
    try {
      return await send(early);
    } finally {
      this.#series.delete(early);
    }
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
    this.#flushSoon();
  }

  unwait(taskId: string, waiter: Waiter): void {
    this.#waits.remove(taskId, waiter);
    this.#flushSoon();
  }

  close(): void {
    this.#link?.close();
    this.#stop(closedError());
  }

  #newLink(): ExchangeLink {
    return new Link(this.#connection, RouterService.method.exchange, {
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
          this.watches.reset();
        }
        this.#outage = error.message;
        this.#flush();
      },
      refused: (error) => this.#stop(error),
    });
  }

  #add(draft: Draft, call: boolean, submitter: Submitter): Submission {
    if (this.#stopped) throw this.#stopped;
    this.#flushSoon();
    return this.#submissions.add(draft, call, submitter, performance.now());
  }

  #flush(): void {
    if (this.#stopped) return;
    this.#used ||= this.#isBusy;
    if (!this.#link || !this.#isKept) this.#openOnlyWhenNeeded();
    const { maxRpcTasks } = this.#connection.limits;
    const most = Math.min(maxRpcTasks, maxSubmissionsInFrame);
    while (this.#link?.writable && (this.#submissions.hasDue || this.#waits.hasChanges)) {
      const submissions = this.#submissions.takeDue(most, performance.now()).map((submission) => {
        submission.unwaitsBefore = this.#unwaitFrames;
        const { ref, draft, call } = submission;
        return { ref, task: draft.spec, call, series: draft.series };
      });
      const { unwaits, waits } = this.#waits.takeChanges(Math.min(maxRpcTasks - submissions.length, maxWaitsInFrame));
      if (unwaits.length > 0) this.#unwaitFrames++;
      this.#link.send({ submissions, unwaits, waits });
    }
    while (this.#link?.writable && this.watches.hasChanges) this.#link.send(this.watches.takeChanges(maxWaitsInFrame));
    if (this.#submissions.hasHeld) {
      this.#ticker ??= setTimeout(() => {
        this.#ticker = undefined;
        this.#submissions.tick(performance.now(), this.#outage);
        this.#flush();
      }, tickMs);
    }
  }

  get #isBusy(): boolean {
    return this.#submissions.size + this.#waits.size + this.watches.size > 0;
  }

  get #isKept(): boolean {
    return this.#keepAlive && (this.#used || !this.#spared);
  }

  #openOnlyWhenNeeded(): void {
    const needed = (): boolean => this.#isKept || this.#isBusy;
    if (!this.#link && needed()) {
      const link = this.#newLink();
      this.#link = link;
      // One that was closed for being idle before it had opened fails too.
      link.open(Number.POSITIVE_INFINITY).catch((error) => link === this.#link && this.#stop(error));
    } else if (this.#link && !needed()) {
      this.#idleTimer ??= setTimeout(() => {
        this.#idleTimer = undefined;
        if (needed()) return;
        this.#link?.close();
        this.#link = undefined;
      }, idleMs);
    }
  }

  #receive({ stored, ended, duplicates, refusals, outcomes, watched }: ExchangeResponse): void {
    const endedRefs = new Set(ended);
    for (const ref of stored) {
      const submission = this.#submissions.get(ref);
      if (submission) this.#stored(submission, submission.draft.id, endedRefs.has(ref));
    }
    for (const { ref, taskId } of duplicates) {
      const submission = this.#submissions.get(ref);
      if (submission) this.#stored(submission, taskId);
    }
    for (const { ref, error } of refusals) {
      const submission = this.#submissions.get(ref);
      if (!submission || !error) continue;
      if (error.reason === "UNAVAILABLE") {
        this.#submissions.rest(submission, error.message, performance.now());
      } else {
        this.#submissions.remove(submission);
        submission.submitter.failed(fromFailure(error));
      }
    }
    for (const outcome of outcomes) {
      if (!this.#waits.settle(outcome)) for (const early of this.#series) early.receive(outcome);
    }
    for (const news of watched) this.watches.receive(news);
    if (this.#submissions.hasHeld || !this.#keepAlive) this.#flushSoon();
  }

  #stored(submission: Submission, taskId: string, ended = false): void {
    const { draft, submitter } = submission;
    this.#submissions.remove(submission);
    if (submission.call) {
      // Two calls can name the same task, and then the unwait of one may have undone the wait of the other.
      const shared = draft.parent || draft.spec.idempotencyKey;
      const undone = shared && submission.unwaitsBefore !== this.#unwaitFrames;
      // A duplicate's wait is one without `needsAgent`, and asking for it again is harmless.
      const held = !undone && taskId === draft.id;
      this.#waits.add(taskId, submitter as Submitter & Waiter, held);
      if (!held) this.#flushSoon();
    }
    submitter.stored(taskId === draft.id ? undefined : taskId, ended);
  }

  #stop(error: ReachError): void {
    this.#stopped ??= error;
    clearTimeout(this.#ticker);
    clearTimeout(this.#idleTimer);
    this.#submissions.failAll(error);
    this.#waits.failAll(error);
    this.watches.failAll(error);
  }
}
