import { type Budget, type Fence, withFences } from "@agent-reach/protocol";
import { type Traced, tracingBelow } from "../telemetry/tracing.ts";
import { checkLabelCount } from "./draft.ts";
import { askedFor, isFinal, type TaskRecord } from "./record.ts";

/** One of the tasks and notices that led to a task. */
export type Link = TaskLink | NoticeLink;

export interface TaskLink {
  id: string;
  capability: string;
  /** What became of it, if the hop limit or the loop guard caught it. */
  caught?: "stopped" | "approved" | "arbitrated" | undefined;
}

export interface NoticeLink {
  id: string;
  /** Unknown for a notice from outside any chain, of which the router keeps nothing. */
  topic?: string | undefined;
  capability?: undefined;
  caught?: undefined;
}

/** A budget, and what it was set for: the tree under the task with this id, or the batch of this name. */
export interface Account extends Budget {
  of: "task" | "batch";
  name: string;
}

/** What a task or a notice hands down to the work that it leads to. It is derived from records, never from a sender. */
export interface Heritage extends Traced {
  /** Ends with the task or the notice itself. */
  chain: readonly Link[];
  requester: string;
  formerRequesters?: TaskRecord["formerRequesters"];
  labels?: TaskRecord["labels"];
  markedAbove?: TaskRecord["markedAbove"];
  project?: string | undefined;
  budgets?: readonly Account[] | undefined;
  fences?: readonly Fence[] | undefined;
}

export function linkOf(record: TaskRecord): TaskLink {
  const { id, runaway } = record;
  const caught = runaway && (runaway.approved ? "approved" : runaway.arbiter ? "arbitrated" : "stopped");
  return { id, capability: askedFor(record), caught };
}

export function heritageOf(record: TaskRecord): Heritage {
  const { traceId, chain = [], requester = record.caller, formerRequesters, labels, project, budgets } = record;
  const fences = fencesBelow(record);
  const markedAbove = record.marks ? [...(record.markedAbove ?? []), record.id] : record.markedAbove;
  return {
    traceId,
    strand: record.strand,
    tracing: tracingBelow(record, isFinal(record.state) ? "task" : "attempt"),
    chain: [...chain, linkOf(record)],
    requester,
    formerRequesters,
    labels,
    project,
    budgets,
    fences,
    markedAbove,
  };
}

/** For its `onComplete` or its arbiter. Its handler chose neither, so its own `allow` binds only what those call. */
export function heritageBeside(record: TaskRecord): Heritage {
  return { ...heritageOf(record), fences: record.fences, tracing: tracingBelow(record, "task") };
}

/** All that bound what the task's handler may call. */
export function fencesBelow({ fences, allow }: TaskRecord): readonly Fence[] | undefined {
  return withFences(fences, allow && [allow]);
}

/** The hop count of a chain's heir. A notice that a task publishes only carries that task's hop on. */
export function hopsOf(chain: readonly Link[]): number {
  let hops = 0;
  let before: Link | undefined;
  for (const link of chain) {
    if (link.capability !== undefined || before?.capability === undefined) hops++;
    before = link;
  }
  return hops;
}

export function inherit(heir: TaskRecord, heritage: Heritage): void {
  const { traceId, chain, requester, formerRequesters, labels, project, budgets } = heritage;
  heir.traceId = traceId;
  heir.strand = heritage.strand;
  // A child has been placed already, by its sender's span.
  heir.tracing ??= heritage.tracing;
  heir.chain = chain;
  if (heritage.markedAbove) heir.markedAbove = heritage.markedAbove;
  heir.hops = hopsOf(chain);
  heir.requester = requester;
  heir.formerRequesters = formerRequesters;
  heir.project ??= project;
  heir.fences = withFences(heritage.fences, heir.fences);
  if (budgets) heir.budgets = [...budgets, ...(heir.budgets ?? [])];
  if (labels) {
    heir.labels = { ...labels, ...heir.labels };
    checkLabelCount(heir.labels);
  }
}
