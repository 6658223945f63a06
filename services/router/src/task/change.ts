import type { Policy } from "@agent-reach/config/policies";
import type { Limits } from "@agent-reach/protocol";
import type { Claim, Guard, Versioned, Write } from "@agent-reach/store";
import type { ControlView } from "../controls/view.ts";
import type { Roster } from "../fleet/roster.ts";
import { keys } from "../keys.ts";
import type { Rules } from "../rules/rule.ts";
import { copyOf } from "./copy.ts";
import type { Conclusion, Effect } from "./event.ts";
import type { Excess, Facts, ScoreGuard } from "./facts.ts";
import type { Task, TaskRecord } from "./record.ts";
import { maxEnclosedLength } from "./record-text.ts";

/** All that a decision may depend on besides the task and the event. The two views may be slightly stale. */
export interface World {
  now: number;
  random(): number;
  limits: Limits;
  rules: Rules;
  roster: Roster;
  controls: ControlView;
  facts: Facts | undefined;
}

/**
 * A decision being made: the task's next record, and the transaction and effects that go with it.
 * Questions about the store cost no read: the likely answer is presumed under a guard, and if that guard fails, the
 * decision is made again with the true one. The answers are as of before this change's own writes.
 */
export class Change {
  /** A shallow copy: replace its lists and objects, never alter them. */
  readonly record: TaskRecord;
  readonly key: string;
  claim: Claim | undefined;
  output: string | undefined;
  /** What an admit rule threw. It may rest on a presumption, so it stands only if the guards hold. */
  refusal: unknown;
  /** Set by an admit rule, it has the task stored as having ended so. The remaining admit rules are still asked. */
  foregone: Conclusion | undefined;
  /** The first is always the record's version. */
  readonly guards: Guard[];
  readonly writes: Write[] = [];
  optional = false;
  readonly effects: Effect[] = [];
  readonly world: World;
  readonly #input: string | undefined;
  /** The task is not stored yet. */
  readonly isNew: boolean;

  constructor(task: Task, world: World) {
    this.record = copyOf(task.record);
    this.claim = task.claim;
    this.world = world;
    this.#input = task.input ?? task.record.input;
    this.isNew = task.version === 0;
    this.key = keys.task(task.record.id);
    this.guards = [{ on: "version", key: this.key, version: task.version }];
  }

  get policy(): Policy | undefined {
    return this.world.roster.policies.of(this.record.capability);
  }

  /** Whether an index has `size` members or more. */
  reaches(index: string, size: number, presumed = false): boolean {
    if (size <= 0) return true;
    const reaches = this.world.facts?.reaches(index, size) ?? presumed;
    this.guards.push(reaches ? { on: "size", index, atLeast: size } : { on: "size", index, atMost: size - 1 });
    return reaches;
  }

  contains(index: string, member: string, presumed: boolean): boolean {
    const present = this.world.facts?.contains(index, member) ?? presumed;
    this.guards.push({ on: "member", index, member, present });
    return present;
  }

  /** A score that has reached its bound, which it is presumed not to have. One that was seen to needs no guard. */
  excess(index: string, member: string, below: ScoreGuard["below"]): Excess | undefined {
    const guard: ScoreGuard = { on: "score", index, member, below };
    const excess = this.world.facts?.excess(guard);
    if (!excess) this.guards.push(guard);
    return excess;
  }

  /** A record, presumed absent unless a copy is given. */
  lookUp(key: string, presumed?: Versioned): Versioned | undefined {
    const known = this.world.facts?.records;
    const found = known?.has(key) ? known.get(key) : presumed;
    this.guards.push({ on: "version", key, version: found?.version ?? 0 });
    return found;
  }

  /** Unless the task came with it, the first answer is undefined, and what is decided on that is never committed. */
  readInput(): string | undefined {
    return this.#input ?? this.lookUp(keys.input(this.record.id))?.value;
  }

  storePayload(which: "input" | "output", value: string): void {
    if (value.length <= maxEnclosedLength) this.record[which] = value;
    else this.writes.push({ op: "put", key: keys[which](this.record.id), version: 1, value });
  }

  /** Adds the task to an index that is ordered by time of creation. */
  listIn(index: string): void {
    this.writes.push({ op: "add", index, member: this.record.id, score: this.record.createdAt });
  }

  unlistFrom(index: string): void {
    this.writes.push({ op: "remove", index, members: [this.record.id] });
  }

  /** Asks for the aftermath named `relation` when that task ends. The caller must guard on its not having ended. */
  follow(id: string, relation: string): void {
    const member = `${relation}:${this.record.id}`;
    this.writes.push({ op: "add", index: keys.followers(id), member, score: this.record.createdAt });
  }

  /** A subject has at most one timer of each kind. */
  setTimer(kind: string, at: number, subject = this.record.id): void {
    const timer = `${kind}:${subject}`;
    this.writes.push({ op: "add", index: keys.timers, member: timer, score: at });
    this.effects.push({ type: "timer", at, timer });
  }

  clearTimer(kind: string, subject = this.record.id): void {
    this.writes.push(timerRemoval(kind, subject));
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

export function timerRemoval(kind: string, subject: string): Write {
  return { op: "remove", index: keys.timers, members: [`${kind}:${subject}`] };
}
