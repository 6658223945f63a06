import type { CommitResult, Guard } from "@agent-reach/store";
import { rules } from "../rules/all.ts";
import type { Submission } from "../rules/rule.ts";
import type { Scope } from "../scope.ts";
import type { Change, World } from "../task/change.ts";
import type { Effect, TaskEvent } from "../task/event.ts";
import { admit, decide } from "../task/machine.ts";
import type { Task, TaskRecord } from "../task/record.ts";
import type { Committer } from "./committer.ts";
import type { Reader } from "./reader.ts";

export interface EffectListener {
  /** Just before the commit that queues a task: a take can still join the same call. */
  queueing(record: TaskRecord, queueId: string): void;
  committed(task: Task, effect: Effect): void;
}

export type Applied =
  | { result: "changed" | "unchanged"; task: Task }
  /** Absent from the store; or the caller's own guard did not hold. */
  | { result: "absent" | "fenced"; task?: undefined };

const nothingReached: readonly string[] = [];

/** The shell around the state machine, and the only writer of task records: load, decide, commit, then announce. */
export class Ledger {
  readonly #scope: Scope;
  readonly #reader: Reader;
  readonly #committer: Committer;
  readonly #listener: EffectListener;

  constructor(scope: Scope, reader: Reader, committer: Committer, listener: EffectListener) {
    this.#scope = scope;
    this.#reader = reader;
    this.#committer = committer;
    this.#listener = listener;
  }

  /** Stores a new task. Gives undefined if its id is taken, and throws a rule's refusal. */
  async create(draft: TaskRecord, submission: Submission): Promise<Task | undefined> {
    for (let reached = nothingReached; ; ) {
      const change = admit(draft, submission, this.#world(reached));
      const result = await this.#commit(change);
      if (result.applied && change.refusal) throw change.refusal;
      if (result.applied) return this.#announce(change, 0, submission.input);
      if (result.guard === 0) return undefined;
      const broken = change.guards[result.guard];
      const { parent } = submission;
      if (broken?.on === "size") reached = [...reached, broken.index];
      else if (parent)
        submission = { ...submission, parent: { ...parent, task: await this.#reader.task(parent.taskId) } };
    }
  }

  /**
   * Applies an event, to `known` if the caller has a copy of the task: that costs no read unless the copy is stale.
   * It throws if the store cannot be reached, and the event may then have been applied; every event is safe to repeat.
   */
  async apply(id: string, event: TaskEvent, known?: Task, fence?: Guard): Promise<Applied> {
    let task = known ?? (await this.#reader.task(id));
    for (let reached = nothingReached; task; ) {
      const change = decide(task, event, this.#world(reached));
      if (!change) return { result: "unchanged", task };
      if (fence) change.guards.push(fence);
      const result = await this.#commit(change);
      if (result.applied) return { result: "changed", task: this.#announce(change, task.version, known?.input) };
      const broken = change.guards[result.guard];
      if (broken === fence) return { result: "fenced" };
      if (broken?.on === "size") reached = [...reached, broken.index];
      else task = await this.#reader.task(id);
    }
    return { result: "absent" };
  }

  /** Whether the event would change the task, as far as this copy of it shows. */
  wouldChange(task: Task, event: TaskEvent): boolean {
    return decide(task, event, this.#world(nothingReached)) !== undefined;
  }

  #world(reached: readonly string[]): World {
    return { now: this.#scope.store.now(), random: Math.random, limits: this.#scope.limits, rules, reached };
  }

  #commit(change: Change): Promise<CommitResult> {
    for (const effect of change.effects) {
      if (effect.type === "queued") this.#listener.queueing(change.record, effect.queueId);
    }
    return this.#committer.commit(change);
  }

  #announce({ record, claim, effects }: Change, earlierVersion: number, input: string | undefined): Task {
    const task: Task = { record, version: earlierVersion + 1, claim, input };
    for (const effect of effects) this.#listener.committed(task, effect);
    return task;
  }
}
