import { type FailureData, parsePayload, ReachError } from "@agent-reach/protocol";
import type { Assignment } from "@agent-reach/protocol/agent";
import type { Connection } from "../connection/connection.ts";
import type { CurrentTask } from "../connection/current-task.ts";
import { writeJson } from "../values/json.ts";
import { type BufferedEvent, type EventBudget, EventBuffer } from "./event-buffer.ts";
import { markAsChilds } from "./failure.ts";

export type AttemptResult =
  | { case: "output"; value: { body: { case: "json"; value: string } } }
  | { case: "error"; value: FailureData }
  | { case: "released"; value: true };

export interface AttemptOwner {
  readonly connection: Connection;
  readonly eventBudget: EventBudget;
  /** The attempt has something new to tell the router. */
  changed(attempt: Attempt): void;
}

/** One assignment, until the router settles or aborts it. What most handlers never use is made on demand. */
export class Attempt implements CurrentTask {
  readonly assignment: Assignment;
  result: AttemptResult | undefined;
  events: EventBuffer | undefined;
  /** What the router on the current stream was told. */
  acceptSent = false;
  suspensionSent = false;
  resultSent = false;
  readonly #owner: AttemptOwner;
  #abortReason: ReachError | undefined;
  #controller: AbortController | undefined;
  #interrupts: Set<(reason: ReachError) => void> | undefined;
  #occurrences: Map<string, number> | undefined;

  constructor(assignment: Assignment, owner: AttemptOwner) {
    this.assignment = assignment;
    this.#owner = owner;
  }

  get namespace(): string {
    return this.#owner.connection.namespace;
  }

  get taskId(): string {
    return this.assignment.taskId;
  }

  get fence(): string {
    return this.assignment.fence;
  }

  get contextId(): string {
    return this.assignment.contextId;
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
    return !this.over && Boolean(this.#interrupts?.size);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  blameChild(error: ReachError): void {
    markAsChilds(error);
  }

  occurrence(fingerprint: string): number {
    this.#occurrences ??= new Map();
    const count = (this.#occurrences.get(fingerprint) ?? 0) + 1;
    this.#occurrences.set(fingerprint, count);
    return count;
  }

  suspend(interrupt: (reason: ReachError) => void): () => void {
    if (this.#abortReason) throw this.#abortReason;
    this.#interrupts ??= new Set();
    this.#interrupts.add(interrupt);
    if (!this.over) this.#owner.changed(this);
    return () => {
      this.#interrupts?.delete(interrupt);
      if (!this.over) this.#owner.changed(this);
    };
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

  finish(result: AttemptResult): void {
    if (this.over) return;
    this.result = result;
    this.#owner.changed(this);
  }

  /** Stops a handler that still runs. With `release`, its task is handed back. */
  abort(reason: ReachError, release = false): void {
    if (this.over) return;
    if (release) this.finish({ case: "released", value: true });
    this.#abortReason = reason;
    for (const interrupt of this.#interrupts ?? []) interrupt(reason);
    this.#controller?.abort(reason);
  }
}
