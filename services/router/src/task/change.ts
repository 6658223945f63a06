import type { Limits } from "@agent-reach/protocol";
import type { Claim, Guard, Write } from "@agent-reach/store";
import { keys } from "../keys.ts";
import type { Rules } from "../rules/rule.ts";
import type { Effect } from "./event.ts";
import { copyOf, type Task, type TaskRecord } from "./record.ts";

/** All that a decision may depend on besides the task and the event. */
export interface World {
  now: number;
  random(): number;
  limits: Limits;
  rules: Rules;
  /** Indexes that an earlier try at this decision found larger than it presumed. */
  reached: readonly string[];
}

/** A decision being made: the task's next record, and the transaction and effects that go with it. */
export class Change {
  /** A shallow copy: replace its lists and objects, never alter them. */
  readonly record: TaskRecord;
  claim: Claim | undefined;
  output: string | undefined;
  /** Set by an admit rule whose refusal rests on what `reaches` presumed: it stands only if the guards hold. */
  refusal: Error | undefined;
  /** The first is always the record's version. */
  readonly guards: Guard[];
  readonly writes: Write[] = [];
  readonly effects: Effect[] = [];
  readonly world: World;

  constructor(task: Task, world: World) {
    this.record = copyOf(task.record);
    this.claim = task.claim;
    this.world = world;
    this.guards = [{ on: "version", key: keys.task(task.record.id), version: task.version }];
  }

  /**
   * Whether an index has `size` members or more. It is presumed not to, under a guard, so asking costs no read:
   * if the guard fails, the decision is made again and the answer is yes.
   */
  reaches(index: string, size: number): boolean {
    if (this.world.reached.includes(index)) return true;
    this.guards.push({ on: "size", index, atMost: size - 1 });
    return false;
  }

  /** Adds the task to an index that is ordered by time of creation. */
  listIn(index: string): void {
    this.writes.push({ op: "add", index, member: this.record.id, score: this.record.createdAt });
  }

  unlistFrom(index: string): void {
    this.writes.push({ op: "remove", index, members: [this.record.id] });
  }

  /** A task has at most one timer of each kind. */
  setTimer(kind: string, at: number): void {
    this.writes.push({ op: "add", index: keys.timers, member: `${kind}:${this.record.id}`, score: at });
    this.effects.push({ type: "timer", at });
  }

  clearTimer(kind: string): void {
    this.writes.push({ op: "remove", index: keys.timers, members: [`${kind}:${this.record.id}`] });
  }

  hold(name: string): void {
    this.record.holds = [...(this.record.holds ?? []), name];
  }

  /** Gives whether the task had that hold. */
  lift(name: string): boolean {
    const { holds } = this.record;
    if (!holds?.includes(name)) return false;
    this.record.holds = holds.length > 1 ? holds.filter((hold) => hold !== name) : undefined;
    return true;
  }
}
