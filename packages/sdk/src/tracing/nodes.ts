// What all kinds of node are made with.

import { builtIn, costUnits, isBuiltIn } from "@agent-reach/protocol";
import { unfinishedStates } from "../caller/states.ts";
import type { TaskInfo } from "../caller/task-info.ts";
import type { Usage } from "../values/usage.ts";
import type { Details } from "./details.ts";
import type { TraceKind, TraceNode, TraceState } from "./trace.ts";

/** What the nodes under one task are made from. */
export interface Parts {
  parent: TaskInfo;
  details: Details;
  /** Makes a task's node, with all below it. */
  grow(task: TaskInfo): TraceNode;
  /** True if a child that is missing may only have been left unread. */
  truncated: boolean;
}

/** The keys that the SDK derives for a child or a poll that was given none. */
const derivedKey = /^(?:[0-9a-f]{64}|(?:gather|decide)-[0-9a-f]{32})#\d+$/;

const builtInKinds = new Map<string, TraceKind>([
  [builtIn.step, "step"],
  [builtIn.sleep, "sleep"],
  [builtIn.ask, "question"],
  [builtIn.callback, "callback"],
]);

export function nameOf(key: string | undefined): string | undefined {
  return key === undefined || derivedKey.test(key) ? undefined : key;
}

export function isUnderWay({ state }: { state: TraceState }): boolean {
  return unfinishedStates.some((each) => each === state);
}

export function hasFailed({ state }: { state: TraceState }): boolean {
  return state === "failed" || state === "timed_out";
}

export function taskNode(task: TaskInfo, children: TraceNode[]): TraceNode {
  const { id, capability, error } = task;
  const isTask = !isBuiltIn(capability);
  return {
    kind: builtInKinds.get(capability) ?? "task",
    name: nameOf(task.key),
    state: task.state,
    capability: isTask ? capability : undefined,
    taskId: id,
    agent: task.agent,
    attempts: isTask ? triesOf(task) : undefined,
    createdAt: task.createdAt,
    startedAt: task.attempts[0]?.startedAt,
    endedAt: task.endedAt,
    usage: sumUsage([task, ...children]),
    budget: task.budgets?.find(({ of, name }) => of === "task" && name === id),
    error: error && { reason: error.reason, message: error.message },
    waitingFor: task.waitingFor,
    taken: task.reusedFrom ? "reused" : task.cachedFrom ? "cached" : undefined,
    followsOn: task.startedBy ? true : undefined,
    sleepMs: capability === builtIn.sleep ? task.delayMs : undefined,
    by: task.approval?.by,
    children,
  };
}

/** A node that no task stands for. It lasts from the first of its children and `records` to the last. */
export function groupNode(
  kind: TraceKind,
  state: TraceState,
  children: TraceNode[],
  records: readonly TaskInfo[] = [],
): TraceNode {
  const { createdAt, endedAt } = spanOf([...children, ...records]);
  const usage = sumUsage(children);
  return { kind, state, createdAt, endedAt: isUnderWay({ state }) ? undefined : endedAt, usage, children };
}

/** The state of a group that has not ended: it waits if all that is left of it does. */
export function stateUnderWay(children: readonly TraceNode[]): TraceState {
  const open = children.filter(isUnderWay);
  return open.length > 0 && open.every(({ state }) => state === "waiting") ? "waiting" : "running";
}

type Span = Pick<TraceNode, "createdAt" | "endedAt">;

export function spanOf(parts: readonly Span[]): Span {
  const span: Span = {};
  for (const { createdAt, endedAt } of parts) {
    if (createdAt && !(span.createdAt && span.createdAt <= createdAt)) span.createdAt = createdAt;
    if (endedAt && !(span.endedAt && span.endedAt >= endedAt)) span.endedAt = endedAt;
  }
  return span;
}

export function sumUsage(users: readonly { usage?: Usage | undefined }[]): Usage | undefined {
  const usages = users.flatMap(({ usage }) => usage ?? []);
  if (usages.length === 0) return undefined;
  const sum = (of: (usage: Usage) => number): number => usages.reduce((total, usage) => total + of(usage), 0);
  return {
    inputTokens: sum(({ inputTokens }) => inputTokens),
    outputTokens: sum(({ outputTokens }) => outputTokens),
    // In a budget's units, so that the two agree.
    cost: sum(({ cost }) => Math.round(cost * costUnits)) / costUnits,
  };
}

function triesOf({ attempts }: TaskInfo): number {
  const last = attempts.at(-1);
  const folded = attempts.reduce((sum, { folded = 0 }) => sum + folded, 0);
  return (last?.number ?? 0) - folded - attempts.filter((one) => one !== last && one.outcome === "parked").length;
}
