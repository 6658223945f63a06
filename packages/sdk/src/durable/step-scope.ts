import { createHash } from "node:crypto";
import type { ReachError } from "@agent-reach/protocol";
import type { Outcome } from "@agent-reach/protocol/task";
import { type CurrentTask, currentTask, insideStep } from "../connection/current-task.ts";
import type { Lineage } from "../connection/lineage.ts";

/**
 * The task as a step's function sees it. A replay skips that function, so nothing that it does may show in the
 * handler's counts or lineage, except through what is recorded with its result.
 */
export class StepScope implements CurrentTask {
  readonly key: string;
  /** The handler's attempt, or the step that this one is part of. */
  readonly outer: CurrentTask;
  readonly lineage: Lineage;
  #open = true;
  #waits = 0;
  #release: (() => void) | undefined;

  constructor(outer: CurrentTask, key: string) {
    this.key = key;
    this.outer = outer;
    this.lineage = outer.lineage.fork();
    this.#release = outer.beginStep();
  }

  get namespace(): string {
    return this.outer.namespace;
  }

  get standIns(): CurrentTask["standIns"] {
    return this.outer.standIns;
  }

  get taskId(): string {
    return this.outer.taskId;
  }

  get requestId(): string {
    return this.outer.requestId;
  }

  get fence(): string {
    return this.outer.fence;
  }

  get mayHaveRun(): boolean {
    return this.outer.mayHaveRun;
  }

  get contextId(): string {
    return this.lineage.newest;
  }

  get usage(): CurrentTask["usage"] {
    return this.outer.usage;
  }

  get ending(): ReachError | undefined {
    return this.outer.ending;
  }

  get signal(): AbortSignal {
    return this.outer.signal;
  }

  blameChild(error: ReachError): void {
    this.outer.blameChild(error);
  }

  heardOf({ taskId, parentId, entryIds }: Outcome): void {
    if (parentId === this.taskId) this.lineage.childWrote(taskId, entryIds);
  }

  occurrence(fingerprint: string): string {
    const mark = createHash("sha256").update(this.key).digest("hex").slice(0, 32);
    return `${attemptOf(this).occurrence(`${fingerprint}@${mark}`)}@${mark}`;
  }

  /** A function that waits gives up the slot, or A → B → A would hang. But to park it would lose its work so far. */
  suspend(interrupt: (reason: ReachError) => void, taskId: string | undefined): () => void {
    const resume = this.outer.suspend(interrupt, taskId);
    if (this.#waits++ === 0) this.#hold(() => this.outer.suspend(() => {}, insideStep));
    return () => {
      if (--this.#waits === 0) this.#hold(() => this.outer.beginStep());
      resume();
    };
  }

  countCall(): void {
    this.outer.countCall();
  }

  beginErrand(): () => void {
    return this.outer.beginErrand();
  }

  beginStep(): () => void {
    return this.outer.beginStep();
  }

  finishedStep(): void {
    this.outer.finishedStep();
  }

  /** The step is recorded, or has failed. */
  close(): void {
    this.#open = false;
    this.#release?.();
  }

  #hold(take: () => () => void): void {
    if (!this.#open) return;
    const release = this.#release;
    this.#release = take();
    release?.();
  }
}

export function attemptOf(task: CurrentTask): CurrentTask {
  return task instanceof StepScope ? attemptOf(task.outer) : task;
}

/** Who acts when a handler uses its `task`: the step whose function led here, if there is one. */
export function actorFor(attempt: CurrentTask): CurrentTask {
  const current = currentTask(attempt.namespace);
  return current && attemptOf(current) === attempt ? current : attempt;
}
