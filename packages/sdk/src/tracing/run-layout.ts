// Sorts a run's children by its workflow's steps. It reads the keys that the orchestrator's `run/keys.ts` makes.
import type { TaskInfo } from "../caller/task-info.ts";
import type { PollParts } from "./polls.ts";
import type { TraceKind } from "./trace.ts";

export const definitionKey = "~workflow";

/** As much as a trace needs of a step in the definition that a run records. */
export interface PinnedStep {
  id: string;
  needs?: string[];
  forEach?: string;
  action: { type: string; capability?: string; steps?: PinnedStep[] };
  fallback?: { capability?: string };
  compensate?: { capability: string };
}

export interface StepOutline {
  /** Of each item, if it has a `forEach`. */
  kind: TraceKind;
  capability: string | undefined;
  hasItems: boolean;
  needs: string[];
  /** What its fallback and its compensation call. */
  sequels?: Record<"fallback" | "compensate", string | undefined>;
  /** A repeat's. */
  steps: Outline;
}

/** By id, in the order of the file. */
export type Outline = ReadonlyMap<string, StepOutline>;

/** All that a run has left of one step, item, fallback or compensation. */
export interface Slot {
  task?: TaskInfo;
  /** The recorded steps that give the state of what has no task to show it. */
  marks: Map<string, TaskInfo>;
  fallback?: Slot;
  undo?: Slot;
  itemCount?: number;
  items?: Map<number, Slot>;
  rounds?: Map<number, Slots>;
  poll?: PollParts;
}

export type Slots = Map<string, Slot>;

/** A step's id, its item and its generations; then a round with a key inside that, or a part of the step. */
const keyPattern = /^([^/[#@]+)(?:\[(\d+)\])?(?:@\d+)*(?:#(\d+)\/(.+)|\/(.+))?$/s;
const partPattern = /^~(?:(fallback|undo)(?:\/(~.+))?|items\/(\d+)|(skipped|failed|done|request))$/s;

export function outlineOf(steps: readonly PinnedStep[]): Outline {
  return new Map(
    steps.map(({ id, needs = [], forEach, fallback, compensate, action: { type, capability, steps = [] } }) => {
      const kind = type === "call" ? "task" : type === "ask" ? "question" : (type as TraceKind);
      const sequels = { fallback: fallback?.capability, compensate: compensate?.capability };
      return [id, { kind, capability, needs, sequels, hasItems: forEach !== undefined, steps: outlineOf(steps) }];
    }),
  );
}

/** False if the key names no step, as one may not that was cut to fit. */
export function place(outline: Outline, slots: Slots, key: string, task: TaskInfo): boolean {
  const [, id = "", index, round, inner = "", part] = keyPattern.exec(key) ?? [];
  const step = outline.get(id);
  if (!step) return false;
  let slot = entryOf(slots, id, emptySlot);
  if (index !== undefined) {
    slot.items ??= new Map();
    slot = entryOf(slot.items, Number(index), emptySlot);
  }
  if (round === undefined) return placeInSlot(step, slot, part, task);
  slot.rounds ??= new Map();
  const slotsOfRound = entryOf(slot.rounds, Number(round), (): Slots => new Map());
  return place(step.steps, slotsOfRound, inner, task);
}

function placeInSlot(step: StepOutline, slot: Slot, part: string | undefined, task: TaskInfo): boolean {
  const [, sequel, ofSequel, itemCount, mark] = partPattern.exec(part ?? "") ?? [];
  if (sequel === "fallback" || sequel === "undo") {
    slot[sequel] ??= emptySlot();
    return placeInSlot(step, slot[sequel], ofSequel, task);
  }
  if (part === undefined) slot.task = task;
  else if (mark) slot.marks.set(mark, task);
  else if (itemCount) {
    slot.itemCount = Number(itemCount);
    slot.marks.set("items", task);
  } else if (step.kind === "gather" || step.kind === "decide") slot.poll = (slot.poll ?? new Map()).set(part, task);
  else return false;
  return true;
}

function emptySlot(): Slot {
  return { marks: new Map() };
}

function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}
