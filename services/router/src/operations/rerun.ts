import { deliveries, hasReason, type Principal, priorities, ReachError, unpackPayload } from "@agent-reach/protocol";
import { type BatchItem, type TaskSpec, TaskSpecSchema } from "@agent-reach/protocol/task";
import type { Listing } from "@agent-reach/store";
import { create } from "@bufbuild/protobuf";
import { demandSteer } from "../access/task-rights.ts";
import type { Stored, Submitter } from "../callers/submitter.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Lookup } from "../history/lookup.ts";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import { parseSuccessor } from "../rules/rerun/rule.ts";
import type { Scope } from "../scope.ts";
import { askedFor, isFinal, stateOf, type TaskRecord } from "../task/record.ts";
import { askTriggerAgain, triggerFailed } from "../workflows/failed-trigger.ts";

export interface RerunParts {
  reader: Reader;
  lookup: Lookup;
  submitter: Submitter;
  roster: RosterFollower;
  scope: Pick<Scope, "limits">;
}

export interface FinalTask {
  record: TaskRecord;
  input: string;
}

export interface Rerun {
  /** Of the new task. A repeat with the same one stores nothing. */
  id: string;
  caller: Principal;
  /** As a `Sequel`'s. */
  ticket?: Listing | undefined;
  fromStart?: boolean | undefined;
  batch?: BatchItem | undefined;
}

/** Reads a task from the store or from history, and refuses one that has not ended or that is not the principal's to run. */
export async function findFinal({ lookup }: RerunParts, id: string, principal: Principal): Promise<FinalTask> {
  const { task } = await lookup.find(id, { input: true });
  demandSteer(principal, task);
  if (isFinal(task.record.state)) return { record: task.record, input: task.input as string };
  const advice = `wait for it, or end it first with "reach cancel ${id}"`;
  const message = `task ${id} is ${stateOf(task)}, and only a task that has ended can run again; ${advice}`;
  throw new ReachError("INVALID_ARGUMENT", message, { taskId: id });
}

/** Runs a final task again, as a new root. Those without dependencies are submitted in the order of the calls. */
export async function rerun(parts: RerunParts, final: FinalTask, again: Rerun): Promise<Stored> {
  const { record } = final;
  const input = triggerFailed(record)
    ? await askTriggerAgain(parts.roster, parts.scope.limits, record, final.input)
    : final.input;
  const spec = specOf({ record, input }, again);
  if (record.dependsOn) {
    const current = await Promise.all(record.dependsOn.map((id) => currentDependency(parts, record, id)));
    spec.dependsOn = current.filter((id) => id !== undefined);
  }
  return parts.submitter.submit(spec, again.caller, {
    retryOf: record,
    ticket: again.ticket,
    fromStart: again.fromStart,
  });
}

function specOf({ record, input }: FinalTask, { id, batch }: Rerun): TaskSpec {
  const { agent, instance, tags = [], version } = record.formerSelector ?? record.selector ?? {};
  const duration = (ms: number | undefined): bigint | undefined => (ms === undefined ? undefined : BigInt(ms));
  return create(TaskSpecSchema, {
    id,
    capability: askedFor(record),
    input: unpackPayload(input),
    selector: { agent, instance, agentTags: [...tags], version },
    priority: priorities.indexOf(record.priority ?? "normal") + 1,
    delivery: deliveries.indexOf(record.delivery ?? "at_least_once") + 1,
    maxAttempts: record.maxAttempts,
    backoffMs: duration(record.backoffMs),
    timeoutMs: duration(record.timeoutMs),
    idleTimeoutMs: duration(record.idleTimeoutMs),
    totalTimeoutMs: duration(record.totalTimeoutMs),
    contextId: record.contextId,
    project: record.project,
    session: record.session,
    labels: record.labels,
    idempotencyKey: record.idempotency?.key,
    orderingKey: record.orderingKey,
    noFallback: record.noFallback,
    onComplete: record.onComplete,
    webhook: record.webhook,
    ...record.waived,
    batch,
  });
}

/**
 * The task that now stands for a dependency: itself or, if it did not succeed, its latest rerun. Undefined for one
 * that succeeded and has left history. It refuses, rather than give one through which the new task would only fail.
 */
async function currentDependency(
  { reader, lookup }: RerunParts,
  dependent: TaskRecord,
  first: string,
): Promise<string | undefined> {
  const wasMet = dependent.unmet ? !dependent.unmet.includes(first) : dependent.error?.reason !== "DEPENDENCY_FAILED";
  const seen = new Set<string>();
  for (let id = first; ; ) {
    seen.add(id);
    const found = await lookup.find(id).catch((error) => {
      if (!hasReason(error, "NOT_FOUND")) throw error;
    });
    const state = found?.task.record.state;
    if (state && (state === "succeeded" || !isFinal(state))) return id;
    if (wasMet) return undefined;
    const successor = await reader.record(keys.successor(id));
    const next = successor && parseSuccessor(id, successor.value);
    if (!next || seen.has(next)) {
      const fate = state
        ? `ended as ${state}; run that again first, with "reach retry ${id}"`
        : "has expired from history; submit the work anew";
      const message = `task ${dependent.id} depends on task ${id}, which ${fate}`;
      throw new ReachError("DEPENDENCY_FAILED", message, { taskId: dependent.id });
    }
    id = next;
  }
}
