import {
  cutText,
  maxAwaitedTasks,
  maxDependencies,
  maxErrorBytes,
  parsePayload,
  ReachError,
} from "@agent-reach/protocol";
import type { Assignment } from "@agent-reach/protocol/agent";
import type { Outcome } from "@agent-reach/protocol/task";
import type { Connection } from "../connection/connection.ts";
import { type CurrentTask, insideStep, parkedCode, type StandIns } from "../connection/current-task.ts";
import { Lineage } from "../connection/lineage.ts";
import { writeJson } from "../values/json.ts";
import { text } from "../values/options.ts";
import { addUsage, type Usage, type UsageReport } from "../values/usage.ts";
import { type BufferedEvent, type EventBudget, EventBuffer } from "./event-buffer.ts";
import { markAsChilds } from "./failure.ts";
import type { AttemptResult } from "./result.ts";
import type { Slots, SlotUse } from "./slots.ts";
import { excuseAbort } from "./stray-aborts.ts";

export interface AttemptOwner {
  readonly connection: Pick<Connection, "namespace" | "limits">;
  readonly standIns?: StandIns;
  readonly eventBudget: EventBudget;
  readonly slots: Slots;
  /** A handler that had outlasted its attempt has stopped. */
  slotFreed(): void;
  /** The attempt has something new to tell the router. */
  changed(attempt: Attempt): void;
}

/** One assignment, until the router settles or aborts it. What most handlers never use is made on demand. */
export class Attempt implements CurrentTask {
  readonly assignment: Assignment;
  result: AttemptResult | undefined;
  events: EventBuffer | undefined;
  usage: Usage | undefined;
  /** Whether its handler must wait for the router to say that its accept is committed. */
  awaitsStart = false;
  /** Whether its handler was called. */
  started = false;
  /** Its submits, steps and waits so far, which it would repeat if it ran again. */
  calls = 0;
  /** Whether its waits have changed since they were last reviewed for parking. */
  stirred = false;
  /** All that it waits for, once that has stayed the same for a while. */
  awaiting: string[] | undefined;
  /** What the router on the current stream was told. */
  acceptSent = false;
  suspensionSent = false;
  awaitingSent: string[] | undefined;
  usageSent: Usage | undefined;
  resultSent = false;
  /** A step has finished, and the router has not been told. */
  stepped = false;
  readonly #owner: AttemptOwner;
  #abortReason: ReachError | undefined;
  #controller: AbortController | undefined;
  #working = false;
  #returned = false;
  #slot: SlotUse | undefined;
  /** For each wait, the task that it waits for, once that is stored. */
  #waits: Map<(reason: ReachError) => void, string | undefined> | undefined;
  /** The waits and errands that no task's ending would wake it from, and the waits that a step's function is in the middle of. */
  #blindWaits = 0;
  #waitingSteps = 0;
  #runningSteps = 0;
  #occurrences: Map<string, number> | undefined;
  #lineage: Lineage | undefined;

  constructor(assignment: Assignment, owner: AttemptOwner) {
    this.assignment = assignment;
    this.#owner = owner;
  }

  get namespace(): string {
    return this.#owner.connection.namespace;
  }

  get standIns(): StandIns | undefined {
    return this.#owner.standIns;
  }

  get taskId(): string {
    return this.assignment.taskId;
  }

  get requestId(): string {
    return this.assignment.requestId || this.taskId;
  }

  get fence(): string {
    return this.assignment.fence;
  }

  get mayHaveRun(): boolean {
    return this.assignment.attempt > 1 || this.requestId !== this.taskId;
  }

  get contextId(): string {
    return this.#lineage?.newest ?? this.assignment.contextId;
  }

  get lineage(): Lineage {
    this.#lineage ??= new Lineage(this.assignment.contextId);
    return this.#lineage;
  }

  get lastEntries(): string[] | undefined {
    return this.#lineage?.lastEntries();
  }

  get over(): boolean {
    return this.result !== undefined || this.#abortReason !== undefined;
  }

  get ending(): ReachError | undefined {
    if (this.#abortReason || !this.result) return this.#abortReason;
    const advice = "await it in the handler, or pass detached: true";
    return new ReachError(
      "CANCELED",
      `the handler of task ${this.taskId} has ended, so it can have no child; ${advice}`,
    );
  }

  get suspended(): boolean {
    return !this.over && !this.#returned && this.#runningSteps === 0 && Boolean(this.#waits?.size);
  }

  /** Whether its handler may run again, would lose no step by it, and waits only for stored tasks. */
  get parkable(): boolean {
    return this.suspended && !this.assignment.runsOnce && this.#blindWaits + this.#waitingSteps === 0;
  }

  /** True from when the runner takes it up until its handler has stopped. */
  set working(working: boolean) {
    const lingered = this.#slot === "lingering";
    this.#working = working;
    this.#countSlot();
    if (lingered) this.#owner.slotFreed();
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  blameChild(error: ReachError): void {
    markAsChilds(error);
  }

  heardOf({ taskId, parentId, entryIds }: Outcome): void {
    if (parentId === this.taskId) this.lineage.childWrote(taskId, entryIds);
  }

  occurrence(fingerprint: string): number {
    this.#occurrences ??= new Map();
    const count = (this.#occurrences.get(fingerprint) ?? 0) + 1;
    this.#occurrences.set(fingerprint, count);
    return count;
  }

  suspend(interrupt: (reason: ReachError) => void, taskId: string | undefined): () => void {
    if (this.#abortReason) throw this.#abortReason;
    this.#waits ??= new Map();
    this.#waits.set(interrupt, taskId);
    if (taskId) this.calls++;
    this.#countWait(taskId, 1);
    this.#waitsChanged();
    return () => {
      if (this.#waits?.delete(interrupt)) this.#countWait(taskId, -1);
      this.#waitsChanged();
    };
  }

  countCall(): void {
    this.calls++;
  }

  beginErrand(): () => void {
    this.#blindWaits++;
    if (this.#waits?.size) this.#waitsChanged();
    return () => {
      this.#blindWaits--;
      if (this.#waits?.size) this.#waitsChanged();
    };
  }

  beginStep(): () => void {
    this.calls++;
    this.#runningSteps++;
    if (this.#waits?.size) this.#waitsChanged();
    return () => {
      this.#runningSteps--;
      if (this.#waits?.size) this.#waitsChanged();
    };
  }

  finishedStep(): void {
    if (this.over) return;
    this.stepped = true;
    this.#owner.changed(this);
  }

  addUsage(used: UsageReport): void {
    const total = addUsage(this.usage, used);
    if (this.over) return;
    this.usage = total;
    this.#owner.changed(this);
  }

  addEvent(kind: BufferedEvent["data"]["case"], data: unknown): void {
    if (this.over) return;
    const what = kind === "deltaJson" ? "the delta" : "the progress";
    const { maxInlinePayloadBytes } = this.#owner.connection.limits;
    const value = writeJson(what, data, maxInlinePayloadBytes, "INVALID_ARGUMENT");
    // The router has no way to refuse one event, so all its checks are made here.
    parsePayload(what, value, maxInlinePayloadBytes, "INVALID_ARGUMENT");
    this.events ??= new EventBuffer(this.#owner.eventBudget);
    this.events.add({ case: kind, value });
    this.#owner.changed(this);
  }

  /** For an output that has yet to be uploaded. What its handler left waiting must not suspend or park the task. */
  handlerReturned(): void {
    this.#returned = true;
    if (this.#waits?.size) this.#waitsChanged();
  }

  finish(result: AttemptResult): void {
    if (this.over) return;
    this.result = result;
    this.#owner.changed(this);
  }

  decline(reason: string): never {
    text("the reason of task.decline", reason);
    const value = cutText(reason, maxErrorBytes);
    const declined = new ReachError("REJECTED", `the handler declined task ${this.taskId}: ${value}`);
    this.abort(declined, { case: "declined", value });
    throw declined;
  }

  /** Stops its handler, and hands its task back. */
  release(reason: ReachError): void {
    this.abort(reason, { case: this.started ? "released" : "unstarted", value: true });
  }

  awaitedIds(): string[] {
    return [...new Set(this.#waits?.values())].filter((id): id is string => id !== undefined && id !== insideStep);
  }

  /** Has the router told what it waits for. A part of that would be no proof of a deadlock, so it is all or nothing. */
  fellQuiet(): void {
    if (!this.suspended || this.#blindWaits > 0) return;
    const ids = this.awaitedIds();
    if (ids.length > maxDependencies) return;
    this.awaiting = ids;
    this.#owner.changed(this);
  }

  /** Hands the task back until one of its waits is over. With too many to name, it is queued again at once. */
  park(why: string): void {
    if (!this.parkable) return;
    const ids = this.awaitedIds();
    const message = `task ${this.taskId} is parked, as ${why}; it runs again from the top when its wait is over`;
    const value = { awaitedTaskIds: ids.length > maxAwaitedTasks ? [] : ids };
    this.abort(new ReachError("CANCELED", message, { code: parkedCode }), { case: "parked", value });
  }

  /** Stops a handler that still runs. With a `result`, it is the agent that ends the attempt. */
  abort(reason: ReachError, result?: AttemptResult): void {
    if (this.over) return;
    if (result) this.finish(result);
    this.#abortReason = reason;
    this.#countSlot();
    excuseAbort(reason);
    for (const interrupt of this.#waits?.keys() ?? []) interrupt(reason);
    this.#controller?.abort(reason);
  }

  #countWait(taskId: string | undefined, by: 1 | -1): void {
    if (taskId === undefined) this.#blindWaits += by;
    else if (taskId === insideStep) this.#waitingSteps += by;
  }

  #waitsChanged(): void {
    if (this.over) return;
    this.stirred = true;
    this.awaiting = undefined;
    this.#countSlot();
    this.#owner.changed(this);
  }

  #countSlot(): void {
    const { slots } = this.#owner;
    if (this.#slot) slots[this.#slot]--;
    if (!this.#working || this.suspended) this.#slot = undefined;
    else this.#slot = this.#abortReason ? "lingering" : "active";
    if (this.#slot) slots[this.#slot]++;
  }
}
