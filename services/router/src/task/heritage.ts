import type { Budget } from "@agent-reach/protocol";
import { checkLabelCount } from "./draft.ts";
import { askedFor, type TaskRecord } from "./record.ts";

export interface Link {
  id: string;
  capability: string;
}

/** A budget, and what it was set for: the tree under the task with this id, or the batch of this name. */
export interface Account extends Budget {
  of: "task" | "batch";
  name: string;
}

/** What a task hands down to the work that it leads to. It is always derived from a record, never from a sender. */
export interface Heritage {
  traceId: string;
  /** Ends with the task itself, so its length is the heir's hop count. */
  chain: readonly Link[];
  requester: string;
  labels?: TaskRecord["labels"];
  project?: string | undefined;
  budgets?: readonly Account[] | undefined;
}

export function heritageOf(record: TaskRecord): Heritage {
  const { id, traceId, chain = [], requester = record.caller, labels, project, budgets } = record;
  return { traceId, chain: [...chain, { id, capability: askedFor(record) }], requester, labels, project, budgets };
}

export function inherit(heir: TaskRecord, { traceId, chain, requester, labels, project, budgets }: Heritage): void {
  heir.traceId = traceId;
  heir.chain = chain;
  heir.hops = chain.length;
  heir.requester = requester;
  heir.project ??= project;
  if (budgets) heir.budgets = [...budgets, ...(heir.budgets ?? [])];
  if (labels) {
    heir.labels = { ...labels, ...heir.labels };
    checkLabelCount(heir.labels);
  }
}
