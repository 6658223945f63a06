import {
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
import type { TaskCounter } from "../monitoring/task-counter.ts";
import type { Scope } from "../scope.ts";
import { Link } from "../streams/link.ts";
import { welcomeOf } from "../streams/welcome.ts";
import { type Outcome, outcomeMessage } from "../task/message.ts";
import type { TaskRecord } from "../task/record.ts";
import { Pacer } from "./pacer.ts";
import { haltingOnOutage } from "./plan.ts";
import type { Stored, Submitter } from "./submitter.ts";
import type { Waiter, Waiters } from "./waiters.ts";

type Frame = ResponseInit<typeof RouterService.method.exchange>;

interface Parts extends RefusalParts {
  submitter: Submitter;
  counter: TaskCounter;
  waiters: Waiters;
}

/** A call's acknowledgement rides with the next frame, which is usually its outcome's, or goes alone after this. */
const lateAckMs = 200;
/** Submissions in hand past which the stream is not read. */
const maxUnansweredBytes = 16 * 1024 * 1024;
const maxGatheredBytes = 16 * 1024 * 1024;
const submissionBytes = 1024;

/** One caller's stream of submits and waits. */
export class Exchange {
  readonly #scope: Scope;
  readonly #parts: Parts;
  readonly #principal: Principal;
  readonly #link: Link<ExchangeRequest, Frame>;
  readonly #pacer = new Pacer();
  readonly #waits = new Map<string, Waiter>();
  /** All the stream's waits share these two, by whether they need an agent. */
  readonly #patient: Waiter;
  readonly #impatient: Waiter;
  #stored: number[] = [];
  #ended: number[] = [];
  #duplicates: { ref: number; taskId: string }[] = [];
  #refusals: { ref: number; error: FailureData }[] = [];
  #outcomes: Outcome[] = [];
  #gatheredBytes = 0;
  #unansweredBytes = 0;
  #lateAck: NodeJS.Timeout | undefined;
  readonly #schedule = oncePerTurn(() => this.#flush());

  constructor(scope: Scope, parts: Parts, stream: Duplex<ExchangeRequest, Frame>, { principal, signal }: Call) {
    this.#scope = scope;
    this.#parts = parts;
    this.#principal = principal;
    this.#link = new Link(stream, signal, scope.limits, (frame) => this.#receive(frame));
    this.#patient = this.#waiter(false);
    this.#impatient = this.#waiter(true);
    signal.addEventListener("abort", () => {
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
        if (!outcome.state) auditRefusedWait(this.#scope, this.#principal, outcome.error);
        this.#outcomes.push(outcome);
        this.#gatheredBytes += bytesOf(outcome);
        this.#schedule();
      },
    };
  }

  #receive({ hello, submissions, unwaits, waits }: ExchangeRequest): void {
    if (!this.#link.welcomed) {
      this.#link.send({ welcome: welcomeOf(hello, this.#scope.replica, this.#scope.limits) });
      this.#link.welcomed = true;
    }
    if (submissions.length > 0) this.#accept(submissions);
    if (unwaits.length + waits.length === 0) return;
    this.#pacer.next(() => {
      for (const id of unwaits) this.#unwait(id);
      for (const { taskId, needsAgent } of waits) this.#wait(taskId, needsAgent);
    });
  }

  #accept(submissions: Submission[]): void {
    const bytes = submissions.reduce((sum, { task }) => sum + submissionBytes + packPayload(task?.input).length, 0);
    this.#unansweredBytes += bytes;
    const store = haltingOnOutage((spec) => this.#parts.submitter.submit(spec, this.#principal));
    const answered = this.#pacer
      .each(submissions, (submission) => this.#submit(submission, submissions.length, store))
      .then(() => {
        this.#unansweredBytes -= bytes;
      });
    if (this.#unansweredBytes > maxUnansweredBytes) void this.#link.holdFor(answered);
  }

  async #submit(
    { ref, task, call }: Submission,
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
      if (!call || duplicate || task.orderingKey) this.#schedule();
      else if (this.#link.open) this.#lateAck ??= setTimeout(() => this.#acknowledgeLate(), lateAckMs);
    } catch (thrown) {
      const error = toFailure(thrown);
      auditRefusedTask(this.#parts, { principal: this.#principal, spec: task, error });
      this.#parts.counter.refused(task?.capability ?? "", this.#principal.identity, error.reason);
      this.#refusals.push({ ref, error });
      this.#schedule();
    }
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
    for (const batch of splitBatch(this.#outcomes, bytesOf, frameBytes)) {
      frames.push([{ outcomes: batch.map(outcomeMessage) }, batch.reduce((sum, outcome) => sum + bytesOf(outcome), 0)]);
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
    this.#gatheredBytes = 0;
    for (const [frame, bytes] of frames) this.#link.send(frame, bytes);
  }
}

function bytesOf({ output, error, entries }: Outcome): number {
  return (
    128 +
    (output?.length ?? 0) +
    (entries ? JSON.stringify(entries).length : 0) +
    (error ? JSON.stringify(error).length : 0)
  );
}
