import {
  ChurnMap,
  type FailureData,
  frameBytes,
  oncePerTurn,
  type Principal,
  packPayload,
  ReachError,
  type ResponseInit,
  splitBatch,
  toFailure,
} from "@agent-reach/protocol";
import type { ExchangeRequest, RouterService, Submission } from "@agent-reach/protocol/router";
import type { TaskSpec } from "@agent-reach/protocol/task";
import type { Call, Duplex } from "@agent-reach/service-kit";
import { auditRefusedTask, auditRefusedWait, type RefusalParts } from "../audit/refused-task.ts";
import type { Committer } from "../ledger/committer.ts";
import type { TaskCounter } from "../monitoring/task-counter.ts";
import type { WatchParts } from "../progress/watch.ts";
import type { Scope } from "../scope.ts";
import { Link } from "../streams/link.ts";
import { welcomeOf } from "../streams/welcome.ts";
import { bytesOfOutcome, type Outcome, outcomeMessage } from "../task/message.ts";
import type { TaskRecord } from "../task/record.ts";
import { Pacer } from "./pacer.ts";
import { haltingOnOutage } from "./plan.ts";
import type { Forward } from "./recent-submits.ts";
import { StreamWatches, type Watched } from "./stream-watches.ts";
import type { Stored, Submitter } from "./submitter.ts";
import type { Waiter } from "./waiters.ts";

type Frame = ResponseInit<typeof RouterService.method.exchange>;

interface Parts extends RefusalParts, WatchParts {
  submitter: Submitter;
  committer: Committer;
  counter: TaskCounter;
}

interface Series {
  number: number;
  unanswered: number;
  forward: Forward;
}

/** A call's acknowledgement rides with the next frame, which is usually its outcome's, or goes alone after this. */
const lateAckMs = 200;
/** Submissions in hand past which the stream is not read. */
const maxUnansweredBytes = 16 * 1024 * 1024;
/** Likewise for those that await their turn, which are far cheaper left as bytes. */
const maxUnstarted = 256;
const maxGatheredBytes = 16 * 1024 * 1024;
const submissionBytes = 1024;
const watchedBytes = 64;

/** One caller's stream of submits, waits and watches. */
export class Exchange {
  readonly #scope: Scope;
  readonly #parts: Parts;
  readonly #principal: Principal;
  readonly #link: Link<ExchangeRequest, Frame>;
  readonly #pacer: Pacer;
  readonly #waits = new ChurnMap<string, Waiter>();
  /** All the stream's waits share these two, by whether they need an agent. */
  readonly #patient: Waiter;
  readonly #impatient: Waiter;
  readonly #watches: StreamWatches;
  #watched: [Watched, bytes: number][] = [];
  #stored: number[] = [];
  #ended: number[] = [];
  #duplicates: { ref: number; taskId: string }[] = [];
  #refusals: { ref: number; error: FailureData }[] = [];
  #outcomes: Outcome[] = [];
  #gatheredBytes = 0;
  #unansweredBytes = 0;
  #unstarted = 0;
  #series: Series | undefined;
  #lateAck: NodeJS.Timeout | undefined;
  readonly #schedule = oncePerTurn(() => this.#flush());

  constructor(scope: Scope, parts: Parts, stream: Duplex<ExchangeRequest, Frame>, { principal, signal }: Call) {
    this.#scope = scope;
    this.#parts = parts;
    this.#principal = principal;
    this.#pacer = new Pacer(parts.committer);
    this.#link = new Link(stream, signal, scope.limits, (frame) => this.#receive(frame));
    this.#patient = this.#waiter(false);
    this.#impatient = this.#waiter(true);
    this.#watches = new StreamWatches(scope, parts, principal, (watched, bytes) => {
      this.#watched.push([watched, watchedBytes + bytes]);
      this.#schedule();
    });
    signal.addEventListener("abort", () => {
      this.#watches.stopAll();
      clearTimeout(this.#lateAck);
      for (const id of this.#waits.keys()) this.#unwait(id);
    });
  }

  #waiter(needsAgent: boolean): Waiter {
    const isCongested = (): boolean => this.#link.congested || this.#gatheredBytes > maxGatheredBytes;
    return {
      principal: this.#principal,
      needsAgent,
      get congested() {
        return isCongested();
      },
      ended: (outcome) => {
        this.#waits.delete(outcome.id);
        if (!outcome.state) auditRefusedWait(this.#scope, this.#principal, outcome.error, "WaitTask");
        this.#outcomes.push(outcome);
        this.#gatheredBytes += bytesOfOutcome(outcome);
        this.#schedule();
      },
    };
  }

  #receive({ hello, submissions, unwaits, waits, unwatches, watches, resumes }: ExchangeRequest): void {
    if (!this.#link.welcomed) {
      this.#link.send({ welcome: welcomeOf(hello, this.#scope.replica, this.#scope.limits) });
      this.#link.welcomed = true;
    }
    if (submissions.length > 0) this.#accept(submissions);
    if (unwaits.length + waits.length + unwatches.length + watches.length + resumes.length === 0) return;
    void this.#pacer.next(() => {
      for (const id of unwaits) this.#unwait(id);
      for (const { taskId, needsAgent } of waits) this.#wait(taskId, needsAgent);
      for (const ref of unwatches) this.#watches.stop(ref);
      if (this.#link.open) for (const watch of watches) this.#watches.start(watch);
      for (const ref of resumes) this.#watches.resume(ref);
    });
  }

  #accept(submissions: Submission[]): void {
    const bytes = submissions.reduce((sum, { task }) => sum + submissionBytes + packPayload(task?.input).length, 0);
    this.#unansweredBytes += bytes;
    const store = haltingOnOutage((spec) => this.#parts.submitter.submit(spec, this.#principal));
    const series = submissions.map((submission) => this.#joinSeries(submission.series));
    let next = 0;
    const answered = this.#pacer
      .each(submissions, (submission) => this.#submit(submission, series[next++], submissions.length, store))
      .then(() => {
        this.#unansweredBytes -= bytes;
      });
    this.#unstarted += submissions.length;
    const started = this.#pacer.next(() => {
      this.#unstarted -= submissions.length;
    });
    if (this.#unansweredBytes > maxUnansweredBytes) void this.#link.holdFor(answered);
    else if (this.#unstarted > maxUnstarted) void this.#link.holdFor(started);
  }

  async #submit(
    { ref, task, call }: Submission,
    series: Series | undefined,
    batchSize: number,
    store: (spec: TaskSpec) => Promise<Stored>,
  ): Promise<void> {
    const { submitter } = this.#parts;
    try {
      submitter.checkBatchSize(batchSize);
      if (!task) throw new ReachError("INVALID_ARGUMENT", "the submission has no task");
      const { id, duplicate, record, ended } = await store(task);
      if (duplicate) this.#duplicates.push({ ref, taskId: id });
      else this.#stored.push(ref);
      if (ended && task.parent) this.#ended.push(ref);
      // The earlier task may be a submit, which nobody else's impatience may end.
      if (call) this.#wait(id, !duplicate, record);
      else if (record && !ended) this.#parts.waiters.expect(id, this.#principal, series?.forward);
      if (!call || duplicate || task.orderingKey) this.#schedule();
      else if (this.#link.open) this.#lateAck ??= setTimeout(() => this.#acknowledgeLate(), lateAckMs);
    } catch (thrown) {
      const error = toFailure(thrown);
      auditRefusedTask(this.#parts, { principal: this.#principal, spec: task, error });
      this.#parts.counter.refused(task?.capability ?? "", this.#principal.identity, error.reason);
      this.#refusals.push({ ref, error });
      this.#schedule();
    }
    if (series) series.unanswered--;
  }

  /** The client listens for a series only until its last submission is answered. */
  #joinSeries(number: number): Series | undefined {
    if (number === 0) return undefined;
    if (this.#series?.number !== number) this.#series = this.#newSeries(number);
    this.#series.unanswered++;
    return this.#series;
  }

  #newSeries(number: number): Series {
    const forward: Forward = (outcome) => {
      if (series.unanswered === 0 || !this.#link.open || this.#patient.congested) return false;
      this.#patient.ended(outcome);
      return true;
    };
    const series: Series = { number, unanswered: 0, forward };
    return series;
  }

  #wait(id: string, needsAgent: boolean, known?: TaskRecord): void {
    const current = this.#waits.get(id);
    if (!this.#link.open || (current && (current.needsAgent || !needsAgent))) return;
    if (current) this.#unwait(id);
    const waiter = needsAgent ? this.#impatient : this.#patient;
    this.#waits.set(id, waiter);
    this.#parts.waiters.add(id, waiter, known);
  }

  #unwait(id: string): void {
    const waiter = this.#waits.get(id);
    if (waiter) this.#parts.waiters.remove(id, waiter);
    this.#waits.delete(id);
  }

  #acknowledgeLate(): void {
    this.#lateAck = undefined;
    this.#schedule();
  }

  #flush(): void {
    const frames: [Frame, number][] = [];
    for (const duplicates of splitBatch(this.#duplicates, () => 128, frameBytes)) frames.push([{ duplicates }, 0]);
    for (const refusals of splitBatch(this.#refusals, ({ error }) => 256 + error.message.length, frameBytes)) {
      frames.push([{ refusals }, 0]);
    }
    for (const batch of splitBatch(this.#outcomes, bytesOfOutcome, frameBytes)) {
      frames.push([
        { outcomes: batch.map(outcomeMessage) },
        batch.reduce((sum, outcome) => sum + bytesOfOutcome(outcome), 0),
      ]);
    }
    for (const batch of splitBatch(this.#watched, ([, bytes]) => bytes, frameBytes)) {
      frames.push([{ watched: batch.map(([watched]) => watched) }, batch.reduce((sum, [, bytes]) => sum + bytes, 0)]);
    }
    if (this.#stored.length > 0)
      frames[0] = [
        Object.assign(frames[0]?.[0] ?? {}, { stored: this.#stored, ended: this.#ended }),
        frames[0]?.[1] ?? 0,
      ];
    this.#stored = [];
    this.#ended = [];
    this.#duplicates = [];
    this.#refusals = [];
    this.#outcomes = [];
    this.#watched = [];
    this.#gatheredBytes = 0;
    for (const [frame, bytes] of frames) this.#link.send(frame, bytes);
  }
}
