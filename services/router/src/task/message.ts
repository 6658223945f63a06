// A task as the protocol shows it.

import { deliveries, type FailureData, isPacked, priorities, unpackPayload } from "@agent-reach/protocol";
import {
  AttemptOutcome,
  type AttemptSchema,
  FailureSchema,
  type Outcome as OutcomeMessage,
  type Payload,
  PayloadSchema,
  type TaskSchema,
  TaskState,
  type UsageSchema,
  type WaitingForSchema,
} from "@agent-reach/protocol/task";
import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { attemptsEnded, numbered } from "../rules/parking/folding.ts";
import { fencesBelow } from "./heritage.ts";
import {
  agentOf,
  type EndedAttempt,
  type FinalState,
  holderOf,
  type State,
  stateOf,
  type Task,
  type TaskRecord,
  type Usage,
} from "./record.ts";

export const stateCodes: Record<State, TaskState> = {
  waiting: TaskState.WAITING,
  queued: TaskState.QUEUED,
  assigned: TaskState.ASSIGNED,
  running: TaskState.RUNNING,
  suspended: TaskState.SUSPENDED,
  succeeded: TaskState.SUCCEEDED,
  failed: TaskState.FAILED,
  timed_out: TaskState.TIMED_OUT,
  canceled: TaskState.CANCELED,
};

const outcomeCodes: Record<EndedAttempt["outcome"], AttemptOutcome> = {
  succeeded: AttemptOutcome.SUCCEEDED,
  failed: AttemptOutcome.FAILED,
  timed_out: AttemptOutcome.TIMED_OUT,
  canceled: AttemptOutcome.CANCELED,
  lost: AttemptOutcome.LOST,
  released: AttemptOutcome.RELEASED,
  declined: AttemptOutcome.DECLINED,
  deferred: AttemptOutcome.DEFERRED,
  parked: AttemptOutcome.PARKED,
};

/** How a task ended or, with no state, why it could not be looked up. */
export interface Outcome {
  id: string;
  state?: FinalState | undefined;
  output?: string | undefined;
  error?: FailureData | undefined;
  entries?: { ids: readonly string[]; parentId: string | undefined } | undefined;
}

/** For a final task. */
export function outcomeOf({ id, state, error, entryIds, parentId }: TaskRecord, output: string | undefined): Outcome {
  return { id, state: state as FinalState, output, error, entries: entryIds && { ids: entryIds, parentId } };
}

export function bytesOfOutcome({ output, error, entries }: Outcome): number {
  return (
    128 +
    (output?.length ?? 0) +
    (entries ? JSON.stringify(entries).length : 0) +
    (error ? JSON.stringify(error).length : 0)
  );
}

/** The messages that every task needs are made whole, with their `$typeName`, which spares `create` its copy of each. */
export function payloadMessage(text: string): Payload {
  if (isPacked(text)) return create(PayloadSchema, unpackPayload(text));
  return { $typeName: "agentreach.task.v1.Payload", body: { case: "json", value: text }, attachments: [] };
}

export function outcomeMessage({ id, state, output, error, entries }: Outcome): OutcomeMessage {
  return {
    $typeName: "agentreach.task.v1.Outcome",
    taskId: id,
    state: state ? stateCodes[state] : TaskState.UNSPECIFIED,
    output: output === undefined ? undefined : payloadMessage(output),
    error: error && create(FailureSchema, error),
    entryIds: entries ? [...entries.ids] : [],
    parentId: entries?.parentId ?? "",
  };
}

export function taskMessage(
  task: Task,
  output: string | undefined,
  waitingFor?: MessageInitShape<typeof WaitingForSchema>,
): MessageInitShape<typeof TaskSchema> {
  const { record, claim, input } = task;
  const { selector } = record;
  const attempts = numbered(record).map(attemptMessage);
  if (claim) {
    const { agent, instance, version, agentVersion = version } = holderOf(claim);
    const usage = usageMessage([record]);
    attempts.push({
      number: attemptsEnded(record) + 1,
      agent,
      instance,
      version,
      agentVersion,
      startedAtMs: BigInt(claim.at),
      usage,
    });
  }
  return {
    id: record.id,
    capability: record.capability,
    state: stateCodes[stateOf(task)],
    selector: selector && {
      agent: selector.agent,
      instance: selector.instance,
      agentTags: [...(selector.tags ?? [])],
      version: selector.version,
    },
    labels: record.labels,
    traceId: record.traceId,
    parentId: record.parentId,
    rootId: record.rootId,
    hops: record.hops,
    caller: record.caller,
    fences: fencesBelow(record)?.map(({ patterns, setBy }) => ({ patterns: [...patterns], setBy })),
    contextId: record.contextId,
    project: record.project,
    session: record.session,
    agent: agentOf(task),
    attempts,
    maxAttempts: record.maxAttempts,
    input: input === undefined ? undefined : unpackPayload(input),
    output: output === undefined ? undefined : unpackPayload(output),
    error: record.error,
    waitingFor,
    createdAtMs: BigInt(record.createdAt),
    endedAtMs: BigInt(record.endedAt ?? 0),
    delayMs: BigInt(record.delayMs ?? 0),
    priority: priorities.indexOf(record.priority ?? "normal") + 1,
    delivery: deliveries.indexOf(record.delivery ?? "at_least_once") + 1,
    idempotencyKey: record.idempotency?.key,
    dependsOn: record.dependsOn && [...record.dependsOn],
    orderingKey: record.orderingKey,
    onComplete: record.onComplete,
    webhook: record.webhook,
    batch: record.batch?.name,
    retryOf: record.retryOf,
    requestId: record.requestId ?? record.id,
    cachedFrom: record.cachedFrom,
    fallbackFrom: record.fallbackFrom,
    key: record.key,
    startedBy: record.parentId ? undefined : record.chain?.findLast(({ capability }) => capability)?.id,
    reusedFrom: record.reusedFrom,
    approval: record.approval && { by: record.approval.by, atMs: BigInt(record.approval.at) },
    usage: usageMessage([...record.attempts, record]),
  };
}

function attemptMessage([number, attempt]: [number, EndedAttempt]): MessageInitShape<typeof AttemptSchema> {
  const { agent, instance, version, agentVersion = version, error, events, folded } = attempt;
  return {
    number,
    folded,
    agent,
    instance,
    version,
    agentVersion,
    startedAtMs: BigInt(attempt.startedAt),
    endedAtMs: BigInt(attempt.endedAt),
    outcome: outcomeCodes[attempt.outcome],
    error,
    events,
    usage: usageMessage([attempt]),
  };
}

function usageMessage(users: { usage?: Usage | undefined }[]): MessageInitShape<typeof UsageSchema> | undefined {
  const usages = users.flatMap(({ usage }) => usage ?? []);
  if (usages.length === 0) return undefined;
  const sum = (of: keyof Usage): number => usages.reduce((total, usage) => total + usage[of], 0);
  return { inputTokens: BigInt(sum("inputTokens")), outputTokens: BigInt(sum("outputTokens")), cost: sum("cost") };
}
