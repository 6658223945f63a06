import { ChurnMap, type Principal, ReachError, toFailure } from "@agent-reach/protocol";
import { mayRead, maySteer, notOwn } from "../access/task-rights.ts";
import type { Lookup } from "../history/lookup.ts";
import type { RelayedEvent } from "../progress/log.ts";
import { isDormant, patientUntil } from "../rules/parking/dormancy.ts";
import type { Scope } from "../scope.ts";
import { type Outcome, outcomeOf } from "../task/message.ts";
import { isFinal, type Task, type TaskRecord } from "../task/record.ts";
import type { Demand } from "../task/selector.ts";
import { type AwaitedCall, failHopeless, type HopelessParts } from "./hopeless-calls.ts";
import { type Forward, RecentSubmits } from "./recent-submits.ts";

export interface Waiter {
  readonly principal: Principal;
  /** Whether the task is to fail when no live instance has matched it for a while, or a breaker holds it. */
  readonly needsAgent: boolean;
  /** While this is true it is given no outcome: the store has it, and it is read again later. */
  readonly congested: boolean;
  /** Called once, and ends the wait. */
  ended(outcome: Outcome): void;
  changed?(): void;
  heard?(relayed: RelayedEvent): void;
}

interface Awaited extends AwaitedCall {
  waiters: Waiter[];
  /**
   * Those that are told nothing until the task has been read and their right is known, and those that may only read it,
   * whose impatience must not end it.
   */
  limited?: Map<Waiter, "unproven" | "reader">;
  pollAt: number;
  pollMs: number;
}

interface Parts extends HopelessParts {
  lookup: Lookup;
}

const tickMs = 250;
const firstPollMs = 1000;
/** The fewer, for as long as messages bring every ending and polls find none. */
const maxPollsInTick = { needed: 1000, idle: 50 };
/** However many dormant tasks are awaited, they cost no more than this. */
const maxDormantPollsInTick = 10;

function limit(awaited: Awaited, waiter: Waiter, standing: "unproven" | "reader"): void {
  awaited.limited = (awaited.limited ?? new Map()).set(waiter, standing);
}

/** The tasks whose ending this replica's clients wait for. A message normally brings it; polling makes sure. */
export class Waiters {
  readonly #scope: Scope;
  readonly #parts: Parts;
  /** Those polled longest ago come first. */
  readonly #awaited = new ChurnMap<string, Awaited>();
  /** Likewise, those whose wait may last for weeks. Nothing goes through them all. */
  readonly #dormant = new ChurnMap<string, Awaited>();
  readonly #recent = new RecentSubmits();

  #pollsAreNeeded = false;

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  get size(): number {
    return this.#awaited.size + this.#dormant.size;
  }

  start(): void {
    const { loops } = this.#scope;
    loops.every("polling awaited tasks", tickMs, () => this.#poll());
    // Twice this is less than the life of a stub, so none of them is a later task with the same id.
    loops.every("forgetting submits", this.#scope.limits.idRetentionMs / 4, () => this.#recent.age());
    loops.every("failing calls that have no agent", tickMs, () => {
      const calls: [string, Awaited][] = [];
      for (const entry of this.#awaited) {
        const [, { waiters, limited }] = entry;
        if (waiters.some((waiter) => waiter.needsAgent && !limited?.has(waiter))) calls.push(entry);
      }
      return failHopeless(this.#scope, this.#parts, calls);
    });
  }

  /**
   * With `known`, the caller answers for the waiter's right and for this replica being among the task's watchers, and
   * nothing is read.
   */
  add(id: string, waiter: Waiter, known?: TaskRecord): void {
    const recent = this.#recent.take(id);
    const isOwn = recent?.principal === waiter.principal && !waiter.needsAgent;
    if (isOwn && recent.outcome && !waiter.congested) {
      waiter.ended(recent.outcome);
      return;
    }
    let awaited = this.#find(id);
    if (awaited) awaited.waiters.push(waiter);
    else {
      const pollAt = performance.now() + firstPollMs;
      const demand = known && demandIn(known);
      awaited = { waiters: [waiter], demand, pollAt, pollMs: firstPollMs, unmatchedSince: undefined };
      this.#awaited.set(id, awaited);
    }
    if (isOwn && !recent.outcome && !known) return;
    if (!known && waiter.principal.grant) limit(awaited, waiter, "unproven");
    // One that a gate ended at its submit was announced before anybody could wait for it.
    if (!known || isFinal(known.state)) void this.#check(id);
    else if (waiter.needsAgent && this.#parts.controls.current.breakers.size > 0) {
      this.#scope.loops.run("failing a call", failHopeless(this.#scope, this.#parts, [[id, awaited]]));
    }
  }

  /** For a task that this replica has just stored, and whose submitter may come to wait for it. */
  expect(id: string, principal: Principal, forward?: Forward): void {
    this.#recent.add(id, principal, forward);
  }

  remove(id: string, waiter: Waiter): void {
    this.#keep(id, (other) => other !== waiter);
  }

  ended(outcome: Outcome): void {
    this.#recent.ended(outcome);
    this.#rouse(outcome.id);
    if (!this.#awaited.has(outcome.id)) return;
    if (outcome.state === "succeeded" && outcome.output === undefined) void this.#check(outcome.id);
    else this.#deliver(outcome);
  }

  changed(id: string): void {
    this.#rouse(id);
    for (const waiter of this.#awaited.get(id)?.waiters ?? []) waiter.changed?.();
  }

  heard(relayed: RelayedEvent): void {
    for (const waiter of this.#awaited.get(relayed.id)?.waiters ?? []) waiter.heard?.(relayed);
  }

  /** Waits in the manner of a unary call. */
  outcome(
    id: string,
    who: Pick<Waiter, "principal" | "needsAgent">,
    signal: AbortSignal,
    known?: TaskRecord,
  ): Promise<Outcome> {
    return new Promise((resolve, reject) => {
      const waiter: Waiter = { ...who, congested: false, ended: resolve };
      const giveUp = (): void => {
        this.remove(id, waiter);
        reject(new ReachError("CANCELED", "the client stopped waiting", { taskId: id }));
      };
      this.add(id, waiter, known);
      if (signal.aborted) giveUp();
      else signal.addEventListener("abort", giveUp);
    });
  }

  #find(id: string): Awaited | undefined {
    return this.#awaited.get(id) ?? this.#dormant.get(id);
  }

  /** Has a dormant task read at the next tick. */
  #rouse(id: string): void {
    const awaited = this.#dormant.get(id);
    if (!awaited) return;
    this.#dormant.delete(id);
    this.#awaited.set(id, Object.assign(awaited, { pollAt: 0, demand: undefined, unmatchedSince: undefined }));
  }

  #deliver(outcome: Outcome): void {
    this.#rouse(outcome.id);
    // An outcome with no state says only that there is no such task.
    const limited = outcome.state && this.#find(outcome.id)?.limited;
    this.#keep(outcome.id, (waiter) => {
      if (waiter.congested || limited?.get(waiter) === "unproven") return true;
      waiter.ended(outcome);
      return false;
    });
  }

  /** At every reading, since an id can be used again once its task is in history. */
  #vet(task: Task): void {
    const { id } = task.record;
    const awaited = this.#find(id);
    if (!awaited) return;
    awaited.limited?.clear();
    this.#keep(id, (waiter) => {
      const { principal } = waiter;
      if (!mayRead(principal, task)) {
        waiter.ended({ id, error: toFailure(notOwn(principal, id, "read")) });
        return false;
      }
      if (waiter.needsAgent && !maySteer(principal, task)) limit(awaited, waiter, "reader");
      return true;
    });
  }

  #keep(id: string, stays: (waiter: Waiter) => boolean): void {
    const awaited = this.#find(id);
    if (!awaited) return;
    awaited.waiters = awaited.waiters.filter(stays);
    if (awaited.waiters.length === 0 && !this.#awaited.delete(id)) this.#dormant.delete(id);
  }

  /** Never throws: what cannot be read now is polled later. */
  async #check(id: string, isPoll = false): Promise<void> {
    const { lookup, ledger } = this.#parts;
    try {
      const { task, output } = await lookup.find(id, { output: true });
      this.#vet(task);
      const { record } = task;
      const awaited = this.#find(id);
      if (!awaited) return;
      if (isFinal(record.state)) {
        this.#pollsAreNeeded ||= isPoll;
        return this.#deliver(outcomeOf(record, output));
      }
      if (isDormant(record)) {
        if (this.#awaited.delete(id)) this.#dormant.set(id, awaited);
      } else if (this.#dormant.has(id)) this.changed(id);
      awaited.demand = demandIn(record);
      awaited.patientUntil = patientUntil(record, this.#scope.limits.noAgentMs);
      const watched = await ledger.apply(id, { type: "watched", replica: this.#scope.replica, follow: false }, task);
      if (!watched.task || isFinal(watched.task.record.state)) await this.#check(id);
    } catch (error) {
      if (!(error instanceof ReachError && error.retryable)) this.#deliver({ id, error: toFailure(error) });
    }
  }

  async #poll(): Promise<void> {
    const now = performance.now();
    const most = this.#pollsAreNeeded || !this.#scope.bus.ready() ? maxPollsInTick.needed : maxPollsInTick.idle;
    this.#pollsAreNeeded = false;
    const due: [string, Awaited][] = [];
    for (const entry of this.#dormant) if (entry[1].pollAt > now || due.push(entry) === maxDormantPollsInTick) break;
    for (const entry of this.#awaited) {
      const [, { pollAt, waiters }] = entry;
      if (pollAt <= now && !waiters.every(({ congested }) => congested) && due.push(entry) === most) break;
    }
    await Promise.all(
      due.map(([id, awaited]) => {
        awaited.pollMs = Math.min(2 * awaited.pollMs, this.#scope.limits.heartbeatMs);
        awaited.pollAt = now + awaited.pollMs;
        const among = this.#dormant.has(id) ? this.#dormant : this.#awaited;
        among.delete(id);
        among.set(id, awaited);
        return this.#check(id, true);
      }),
    );
  }
}

/** So that a wait does not keep the whole record in memory. */
function demandIn({ capability, selector, preference }: TaskRecord): Demand {
  return { capability, selector, preference };
}
