// The state of each step of a workflow's run, from the tasks and marks that it has left.
import { builtIn } from "@agent-reach/protocol";
import type { TaskInfo } from "../caller/task-info.ts";
import { groupNode, hasFailed, isUnderWay, type Parts, spanOf, stateUnderWay, sumUsage, taskNode } from "./nodes.ts";
import { pollNode } from "./polls.ts";
import { type Outline, place, type Slot, type Slots, type StepOutline } from "./run-layout.ts";
import type { TraceNode, TraceState } from "./trace.ts";

const failedCheckKey = "~output/~failed";
const plainCall: StepOutline = { kind: "task", capability: undefined, hasItems: false, needs: [], steps: new Map() };

/** A run's steps in the order of its file, then whatever else it led to. Its records of its own work are left out. */
export function stepsOfRun(parts: Parts, outline: Outline, children: readonly TaskInfo[]): TraceNode[] {
  const slots: Slots = new Map();
  const others: TraceNode[] = [];
  for (const [key, task] of parts.details.joined.get(parts.parent.id) ?? []) place(outline, slots, key, task);
  for (const child of children) {
    if (child.key !== undefined && place(outline, slots, child.key, child)) continue;
    if (child.capability !== builtIn.step) others.push(parts.grow(child));
    else if (child.key === failedCheckKey) {
      others.push({ ...groupNode("check", "failed", [], [child]), ...parts.details.facts.get(child.id) });
    }
  }
  return [...blockNodes(parts, outline, slots, isUnderWay(parts.parent)), ...others];
}

/** `open` says whether steps may yet start. */
function blockNodes(parts: Parts, outline: Outline, slots: Slots, open: boolean): TraceNode[] {
  return [...outline].flatMap(([id, step]) => {
    const slot = slots.get(id);
    if (!slot && parts.truncated) return [];
    const kind = step.hasItems ? "forEach" : step.kind;
    const node = !slot
      ? groupNode(kind, open ? "pending" : "not_run", [])
      : step.hasItems
        ? itemsNode(parts, id, step, slot, open)
        : withSequels(parts, step, slot, open);
    return { ...node, name: id, declared: true, needs: step.needs, capability: node.capability ?? step.capability };
  });
}

function itemsNode(parts: Parts, id: string, step: StepOutline, slot: Slot, open: boolean): TraceNode {
  const items = inOrder(slot.items).map(([index, item]) => {
    const node = withSequels(parts, step, item, open);
    return { ...node, name: `${id}[${index}]`, capability: node.capability ?? step.capability };
  });
  // Where the count was left unread, so were the first items.
  const allBegun = slot.marks.has("done") || items.length >= (slot.itemCount ?? 0);
  let state: TraceState;
  if (items.some(isUnderWay)) state = stateUnderWay(items);
  else if (items.some(hasFailed)) state = "failed";
  else if (items.length > 0 && items.every((item) => item.state === "compensated")) state = "compensated";
  else if (allBegun && !items.some((item) => item.state === "canceled")) state = "succeeded";
  else state = open ? "running" : "canceled";
  if (!slot.marks.has("done")) state = markedState(slot) ?? state;
  const node = groupNode("forEach", state, items, [...slot.marks.values()]);
  return { ...node, items: slot.itemCount, error: markedError(parts, slot) };
}

/** A step or an item, with its fallback and its compensation. */
function withSequels(parts: Parts, step: StepOutline, slot: Slot, open: boolean): TraceNode {
  const node = actionNode(parts, step, slot, open);
  const sequelOf = (name: "fallback" | "compensate", own: Slot | undefined): TraceNode | undefined =>
    own && { ...actionNode(parts, plainCall, own, open), name, capability: step.sequels?.[name] };
  const [fallback, undo] = [sequelOf("fallback", slot.fallback), sequelOf("compensate", slot.undo)];
  let { state } = node;
  if (fallback) state = fallback.state === "succeeded" ? "fell_back" : fallback.state;
  // A fallback that is a value leaves only the mark.
  else if (state !== "succeeded" && slot.marks.has("done")) state = "fell_back";
  if (undo?.state === "succeeded") state = "compensated";
  const sequels = [fallback, undo].filter((sequel) => sequel !== undefined);
  return {
    ...node,
    state,
    endedAt: isUnderWay({ state }) ? undefined : spanOf([node, fallback ?? node]).endedAt,
    usage: sumUsage([node, ...sequels]),
    children: [...node.children, ...sequels],
  };
}

function actionNode(parts: Parts, step: StepOutline, slot: Slot, open: boolean): TraceNode {
  const { task, marks, poll } = slot;
  if (task) {
    if (task.parentId === parts.parent.id) return parts.grow(task);
    // It is another's, and so are its children and its usage.
    return { ...taskNode(task, []), usage: undefined, budget: undefined, followsOn: undefined, taken: "joined" };
  }
  const marked = markedState(slot);
  const error = markedError(parts, slot);
  if (poll && (step.kind === "gather" || step.kind === "decide")) {
    return { ...pollNode(parts, step.kind, poll, marked ?? (open ? undefined : "canceled")), error };
  }
  const rounds = inOrder(slot.rounds).map(([round, slots], at, all) => {
    const isLast = at === all.length - 1;
    const steps = blockNodes(parts, step.steps, slots, open && isLast && !marked);
    const state = isLast && marked !== "succeeded" ? roundState(steps, open && !marked) : "succeeded";
    return { ...groupNode("round", state, steps), name: `round ${round}` };
  });
  const last = rounds.at(-1);
  const unmarked = open ? stateUnderWay(rounds) : last && hasFailed(last) ? "failed" : "canceled";
  const taken = [...marks.values()].some(({ reusedFrom }) => reusedFrom) && !last ? "reused" : undefined;
  return { ...groupNode(step.kind, marked ?? unmarked, rounds, [...marks.values()]), error, taken };
}

function roundState(steps: readonly TraceNode[], open: boolean): TraceState {
  if (open) return stateUnderWay(steps);
  if (steps.some(hasFailed)) return "failed";
  return steps.some(({ state }) => state === "canceled" || state === "not_run") ? "canceled" : "succeeded";
}

function markedState({ marks }: Slot): TraceState | undefined {
  if (marks.has("skipped")) return "skipped";
  return marks.has("failed") ? "failed" : marks.has("done") ? "succeeded" : undefined;
}

function markedError({ details }: Parts, { marks }: Slot): TraceNode["error"] {
  const mark = marks.get("failed");
  return mark && details.facts.get(mark.id)?.error;
}

function inOrder<Value>(numbered: ReadonlyMap<number, Value> | undefined): [number, Value][] {
  return [...(numbered ?? [])].sort(([a], [b]) => a - b);
}
