import { backoffMs, ChurnMap, type FailureData, hasReason, isPacked, messageOf, pause } from "@agent-reach/protocol";
import type { AttemptEvent, Result, Suspension, UsageReport } from "@agent-reach/protocol/agent";
import type { Claim, Guard } from "@agent-reach/store";
import { endingForBlobs } from "../blobs.ts";
import type { Offering } from "../fleet/card.ts";
import type { Applied, Ledger } from "../ledger/ledger.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Post } from "../mail/post.ts";
import type { TaskCounter } from "../monitoring/task-counter.ts";
import { maxEventNumber } from "../progress/timeline.ts";
import type { Scope } from "../scope.ts";
import type { Ending, TaskEvent } from "../task/event.ts";
import { failure } from "../task/failures.ts";
import type { Task } from "../task/record.ts";
import { attemptContext } from "../telemetry/tracing.ts";
import { ClaimAudit } from "./claim-audit.ts";
import { EventPublisher } from "./event-publisher.ts";
import { HeldAttempt } from "./held-attempt.ts";
import { type Assign, Launcher } from "./launcher.ts";
import { Lingering } from "./lingering.ts";
import type { AgentLink, Outbox } from "./outbox.ts";
import { awaitingOf, endingForEvent, endingOf, usageOf } from "./reports.ts";

/** The instance that the attempts run on. */
export interface Owner {
  id: string;
  /** Holds for as long as this replica is the instance's holder. */
  fence: Guard;
  /** Whether it holds a handler back until it is told that the accept is committed. */
  awaitsStart: boolean;
  link: AgentLink;
  outbox: Outbox;
  slotFreed(): void;
  supersede(): void;
}

/** A task that ends sooner than this never pays for a commit that says that it runs. */
const writeStateAfterMs = 100;

export const attemptOver = failure("CANCELED", "this attempt is over: its task has ended, or moved elsewhere", false);

/** The attempts of one attached instance, from their assignment to the commit of their ending. */
export class Attempts {
  readonly launcher: Launcher;
  readonly lingering = new Lingering();
  readonly audit: ClaimAudit;
  readonly #scope: Scope;
  readonly #ledger: Ledger;
  readonly #owner: Owner;
  readonly #events: EventPublisher;
  readonly #held = new ChurnMap<string, HeldAttempt>();
  #busy = 0;
  #suspended = 0;
  #heartbeatsAnswered = 0;

  constructor(
    scope: Scope,
    { ledger, reader, counter, post }: { ledger: Ledger; reader: Reader; counter: TaskCounter; post: Post },
    owner: Owner,
  ) {
    this.#scope = scope;
    this.#ledger = ledger;
    this.#owner = owner;
    this.#events = new EventPublisher(scope, post, owner);
    this.audit = new ClaimAudit({ ledger, reader }, owner, {
      stamps: () => [...this.#held.values()].map(({ stamp }) => stamp),
      knows: (stamp) => this.#held.has(String(stamp)) || this.launcher.underWay.has(stamp),
      isOver: (stamp) => this.abort(String(stamp), attemptOver),
    });
    const assign: Assign = (task, input, stamp, offering) => {
      counter.assigned(task, offering.agent);
      this.#assign(task, input, stamp, offering);
    };
    this.launcher = new Launcher(scope, { ledger, reader, audit: this.audit }, owner, assign);
  }

  /** Slots in use. Suspended handlers past the bound keep theirs, since an instance cannot park them all. */
  get busy(): number {
    return this.#busy + this.launcher.underWay.size + Math.max(0, this.#suspended - this.#scope.limits.maxSuspended);
  }

  /** Suspended ones too. */
  get size(): number {
    return this.#held.size;
  }

  /** Takes over an attempt that was assigned through an earlier stream. */
  adopt(task: Task, claim: Claim, offering: Offering | undefined, suspended: boolean): void {
    const { clock = { ranMs: 0, at: claim.at }, state } = task.record;
    const ranMs = clock.ranMs + (state === "suspended" ? 0 : this.#scope.store.now() - clock.at);
    const attempt = new HeldAttempt(task, claim.stamp, offering, performance.now(), ranMs);
    attempt.adopted = true;
    attempt.setSuspended(suspended, attempt.since);
    this.#hold(attempt);
  }

  accept(fence: string): void {
    const attempt = this.#held.get(fence);
    if (!attempt) return;
    attempt.accepted = true;
    if (attempt.task.record.delivery && this.#owner.awaitsStart && !attempt.over) void this.#confirmStart(attempt);
  }

  noteStep(fence: string): void {
    this.#held.get(fence)?.showedLife(performance.now());
  }

  noteUsage({ fence, total }: UsageReport): void {
    const attempt = this.#held.get(fence);
    if (attempt && total) attempt.uncharged = usageOf(total);
  }

  suspend(suspension: Suspension): void {
    const { fence, suspended } = suspension;
    const attempt = this.#held.get(fence);
    if (!attempt || attempt.over) return;
    attempt.awaiting = awaitingOf(suspension);
    if (attempt.suspended === suspended) return;
    attempt.setSuspended(suspended, performance.now());
    this.#busy += suspended ? -1 : 1;
    this.#suspended += suspended ? 1 : -1;
  }

  emit({ fence, number, data }: AttemptEvent): void {
    const attempt = this.#held.get(fence);
    if (!attempt || attempt.over || data.case === undefined) return;
    const unreadable = endingForEvent(data.value, this.#scope.limits);
    if (unreadable) {
      this.#cutShort(attempt, unreadable);
      return;
    }
    attempt.showedLife(performance.now());
    const next = number || attempt.lastEvent + 1;
    if (next <= attempt.lastEvent || next > maxEventNumber) return;
    attempt.lastEvent = next;
    this.#events.add(attempt, {
      number: next,
      type: data.case === "deltaJson" ? "delta" : "progress",
      json: data.value,
    });
  }

  /** The watcher is about to read the log, and must not wait for what is missing there. */
  follow(fence: string, replica: string): void {
    const attempt = this.#held.get(fence);
    if (!attempt) return;
    attempt.followers.add(replica);
    this.#events.release(attempt);
  }

  finish(result: Result): void {
    const attempt = this.#held.get(result.fence);
    if (!attempt) this.#owner.outbox.settle(result.fence);
    else if (!attempt.over) {
      const ending = endingOf(result, attempt.offering, this.#scope.limits);
      void this.#end(attempt, ending, "instance", attempt.eventCount(result.events));
    }
  }

  /** The attempt has ended in the store, by another hand. */
  abort(fence: string, reason: FailureData): void {
    const attempt = this.#held.get(fence);
    if (!attempt || attempt.over) return;
    this.#vacate(attempt);
    this.#held.delete(fence);
    this.#owner.outbox.abort(fence, reason);
  }

  /** Frames keep their order, so an assignment sent before this heartbeat and still not accepted never arrived. */
  heartbeatAnswered(): void {
    this.lingering.answered(++this.#heartbeatsAnswered);
    for (const attempt of this.#held.values()) {
      const { proddedBy = Number.POSITIVE_INFINITY, accepted, over } = attempt;
      if (proddedBy <= this.#heartbeatsAnswered && !accepted && !over) this.#cutShort(attempt, { outcome: "released" });
    }
  }

  /** Enforces the timeouts, and writes the states that have lasted. */
  tick(now: number): void {
    const { limits } = this.#scope;
    this.lingering.ask(this.#owner.link);
    let prod: number | undefined;
    for (const attempt of this.#held.values()) {
      if (attempt.over) continue;
      const error = attempt.overdue(now, limits);
      if (error) this.#cutShort(attempt, { outcome: "timed_out", error });
      else if (attempt.accepted) this.#writeState(attempt, now);
      else if (!attempt.proddedBy && now - attempt.since >= limits.acceptTimeoutMs) {
        prod ??= this.#owner.link.prod();
        attempt.proddedBy = prod;
      }
    }
  }

  #assign(task: Task, input: string, stamp: number, offering: Offering): void {
    const attempt = new HeldAttempt(task, stamp, offering, performance.now());
    this.#hold(attempt);
    const { outbox, awaitsStart } = this.#owner;
    const { record } = task;
    const traceContext = attemptContext(record, this.#scope.spans !== undefined);
    outbox.assign({ fence: attempt.fence, record, input, awaitsStart, idempotent: offering.idempotent, traceContext });
  }

  async #confirmStart(attempt: HeldAttempt): Promise<void> {
    const committed = attempt.task.record.state !== "queued" || (await this.#commitState(attempt, performance.now()));
    if (committed && !attempt.over) this.#owner.outbox.start(attempt.fence);
  }

  #hold(attempt: HeldAttempt): void {
    this.#held.set(attempt.fence, attempt);
    if (attempt.occupiesSlot) this.#busy++;
    else this.#suspended++;
  }

  #vacate(attempt: HeldAttempt): void {
    if (attempt.occupiesSlot) this.#busy--;
    else this.#suspended--;
    attempt.over = true;
    if (attempt.lastEvent > 0) this.#events.release(attempt);
    this.#owner.slotFreed();
  }

  #writeState(attempt: HeldAttempt, now: number): void {
    const written = attempt.task.record.state === (attempt.suspended ? "suspended" : "running");
    // A stale list could pass for a link in a deadlock, so this does not wait.
    const waitsChanged = attempt.awaiting !== attempt.task.record.awaiting;
    const due = attempt.uncharged || waitsChanged || (!written && now - attempt.since >= writeStateAfterMs);
    if (due && !attempt.writing) void this.#commitState(attempt, now);
  }

  async #commitState(attempt: HeldAttempt, now: number): Promise<boolean> {
    const { stamp, suspended, awaiting, uncharged: usage } = attempt;
    attempt.writing = true;
    const event: TaskEvent = {
      type: "running",
      stamp,
      suspended,
      awaiting,
      ranMs: Math.round(attempt.ranMs(now)),
      usage,
    };
    const applied = await this.#commit(attempt, event, this.#owner.fence);
    if (!applied) return false;
    attempt.writing = false;
    if (attempt.uncharged === usage) attempt.uncharged = undefined;
    if (applied.result === "changed") return true;
    // This can overtake the message that brings the reason for a cancel or a timeout.
    const { id, error, attempts } = applied.task?.record ?? {};
    const endedHere = error && attempts?.at(-1)?.instance === this.#owner.id;
    this.abort(attempt.fence, endedHere ? { ...error, taskId: id } : attemptOver);
    return false;
  }

  #cutShort(attempt: HeldAttempt, ending: Ending): void {
    void this.#end(attempt, ending, "router");
  }

  /** An instance's result counts through any replica; the router's own verdict, only from the instance's current holder. */
  async #end(attempt: HeldAttempt, ending: Ending, by: "instance" | "router", events?: number): Promise<void> {
    const reported = by === "instance";
    const aborted = ending.outcome === "timed_out" ? this.lingering.presume() : undefined;
    // After a success the slot is free at once, so that the next take shares a call with this commit. Any other
    // ending may open a breaker or hold a limit, which the next take must find, as it must a charge to a budget.
    const keptSlots = ending.outcome === "succeeded" && !(attempt.uncharged && attempt.task.record.budgets) ? 0 : 1;
    this.#busy += keptSlots;
    this.#vacate(attempt);
    // Watchers must find every event in the log by the time that they see the ending.
    if (attempt.published) await attempt.published;
    if (ending.outcome === "succeeded" && isPacked(ending.output)) {
      ending = (await endingForBlobs(this.#scope, ending.output)) ?? ending;
    }
    const event: TaskEvent = { type: "attempt-ended", stamp: attempt.stamp, ending, events, usage: attempt.uncharged };
    if ((await this.#commit(attempt, event, reported ? undefined : this.#owner.fence)) === undefined) return;
    this.#held.delete(attempt.fence);
    if (reported) this.#owner.outbox.settle(attempt.fence);
    else this.#owner.outbox.abort(attempt.fence, "error" in ending ? ending.error : attemptOver);
    aborted?.();
    this.#busy -= keptSlots;
    if (keptSlots > 0) this.#owner.slotFreed();
  }

  /**
   * It tries until the stream closes or the router stops, and then gives undefined: the instance must be told nothing,
   * so that it keeps the attempt and its result for its next holder.
   */
  async #commit(attempt: HeldAttempt, event: TaskEvent, fence: Guard | undefined): Promise<Applied | undefined> {
    const { id, traceId } = attempt.task.record;
    for (let failures = 1; ; failures++) {
      try {
        const applied = await this.#ledger.apply(id, event, attempt.task, ...(fence ? [fence] : []));
        if (applied.result === "fenced") this.#owner.supersede();
        if (applied.result === "changed") attempt.committed(applied.task, performance.now());
        return applied;
      } catch (error) {
        const level = hasReason(error, "UNAVAILABLE") ? "debug" : "warn";
        if (failures === 1) this.#scope.log[level]({ taskId: id, traceId }, `a commit failed: ${messageOf(error)}`);
        await pause(backoffMs(failures, 50, 1000), this.#scope.loops.signal);
        if (!this.#owner.link.open || this.#scope.loops.signal.aborted) return undefined;
      }
    }
  }
}
