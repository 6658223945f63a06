import { hasReason, ReachError } from "@agent-reach/protocol";
import type { CommitResult, Guard } from "@agent-reach/store";
import type { Controls } from "../controls/controls.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { KnownAskers } from "../history/askers.ts";
import { rules } from "../rules/all.ts";
import type { Submission } from "../rules/rule.ts";
import type { Scope } from "../scope.ts";
import type { Change, World } from "../task/change.ts";
import type { Effect, TaskEvent } from "../task/event.ts";
import { Facts } from "../task/facts.ts";
import { admit, decide } from "../task/machine.ts";
import type { Task, TaskRecord } from "../task/record.ts";
import type { Committer } from "./committer.ts";
import type { Reader } from "./reader.ts";
import { Turns } from "./turns.ts";

export interface EffectListener {
  /** Just before the commit that queues a task: a take can still join the same call. */
  queueing(record: TaskRecord, queueId: string): void;
  created(record: TaskRecord): void;
  committed(task: Task, effect: Effect): void;
}

export type Applied =
  | { result: "changed" | "unchanged"; task: Task }
  /** Absent from the store; or the caller's own guard did not hold. */
  | { result: "absent" | "fenced"; task?: undefined };

interface Parts {
  reader: Reader;
  committer: Committer;
  roster: RosterFollower;
  controls: Controls;
}

/** The guards on the task's own record and claim come first. */
const ownGuards = 2;
/** What a rule looks up may hold an output. */
const lookUpBytes = 64 * 1024;

/** The shell around the state machine, and the only writer of task records: load, decide, commit, then announce. */
export class Ledger {
  readonly #scope: Scope;
  readonly #parts: Parts;
  readonly #listener: EffectListener;
  readonly #turns = new Turns();
  readonly #askers = new KnownAskers();

  constructor(scope: Scope, parts: Parts, listener: EffectListener) {
    this.#scope = scope;
    this.#parts = parts;
    this.#listener = listener;
  }

  /**
   * Stores a new task. Gives undefined if its id is taken, whatever has changed since it was admitted; otherwise it
   * throws a rule's refusal. `reread` brings the other tasks in a submission up to date.
   */
  async create(
    draft: TaskRecord,
    submission: Submission,
    reread: (stale: Submission) => Promise<Submission>,
  ): Promise<Task | undefined> {
    for (let facts: Facts | undefined; ; ) {
      const change = admit(draft, submission, this.#world(facts));
      // A superseded attempt does not even rejoin its child.
      if (hasReason(change.refusal, "CANCELED")) throw change.refusal;
      const asking = change.refusal ? undefined : this.#askers.writesFor(change.record, change.world.now);
      if (asking) change.writes.push(...asking);
      const result = await this.#commit(change);
      if (result.applied && change.refusal) throw change.refusal;
      if (result.applied) {
        if (asking) this.#askers.stored(change.record, change.world.now);
        this.#listener.created(change.record);
        return this.#announce(change, 0, submission.input);
      }
      if (result.guard === 0) return undefined;
      if (result.full) {
        const advice = "submit later, once accepted work has drained, or raise its maxmemory";
        throw new ReachError("QUEUE_FULL", `Redis is out of memory, so the mesh takes no new work; ${advice}`);
      }
      const broken = change.guards[result.guard] as Guard;
      facts = await this.#learn(broken, facts);
      if (broken.on === "claim" || broken.on === "member") submission = await reread(submission);
    }
  }

  /**
   * Applies an event, to `known` if the caller has a copy of the task: that costs no read unless the copy is stale.
   * It throws if the store cannot be reached, and the event may then have been applied; every event is safe to repeat.
   */
  async apply(id: string, event: TaskEvent, known?: Task, ...fences: Guard[]): Promise<Applied> {
    const { reader } = this.#parts;
    let task = known ?? (await reader.task(id));
    for (let facts: Facts | undefined; task; ) {
      const change = decide(task, event, this.#world(facts));
      if (!change) return { result: "unchanged", task };
      change.guards.push(...fences);
      const result = await this.#commit(change);
      if (result.applied) return { result: "changed", task: this.#announce(change, task.version, known?.input) };
      const broken = change.guards[result.guard] as Guard;
      if (fences.includes(broken)) return { result: "fenced" };
      if (result.guard < ownGuards) task = await reader.task(id);
      else facts = await this.#learn(broken, facts);
    }
    return { result: "absent" };
  }

  /** For events that may come for one task by the hundred, and would otherwise each undo the others' reads. */
  applyInTurn(id: string, event: TaskEvent): Promise<Applied> {
    return this.#turns.take(id, () => this.apply(id, event));
  }

  /** Whether the event would change the task, as far as this copy of it shows. */
  wouldChange(task: Task, event: TaskEvent): boolean {
    return decide(task, event, this.#world(undefined)) !== undefined;
  }

  async #learn(broken: Guard, facts = new Facts()): Promise<Facts> {
    if (broken.on === "version")
      facts.records.set(broken.key, await this.#parts.reader.record(broken.key, lookUpBytes));
    else if (broken.on === "score") {
      const { index, member, below } = broken;
      const { reader } = this.#parts;
      const [score = 0, bound = Number.POSITIVE_INFINITY] = await Promise.all([
        reader.score({ index, member }),
        typeof below === "number" ? below : reader.score({ index, member: below.member }),
      ]);
      if (score >= bound) facts.noteExcess(broken, { score, bound });
    } else if (broken.on !== "claim") facts.refute(broken);
    return facts;
  }

  #world(facts: Facts | undefined): World {
    const { store, limits } = this.#scope;
    const { roster, controls } = this.#parts;
    return {
      now: store.now(),
      random: Math.random,
      limits,
      rules,
      roster: roster.current,
      controls: controls.current,
      facts,
    };
  }

  #commit(change: Change): Promise<CommitResult> {
    for (const effect of change.effects) {
      if (effect.type === "queued") this.#listener.queueing(change.record, effect.queueId);
    }
    return this.#parts.committer.commit(change);
  }

  #announce({ record, claim, effects }: Change, earlierVersion: number, input: string | undefined): Task {
    const task: Task = { record, version: earlierVersion + 1, claim, input };
    for (const effect of effects) this.#listener.committed(task, effect);
    return task;
  }
}
