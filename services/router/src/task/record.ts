import type { FailureData } from "@agent-reach/protocol";
import type { Claim } from "@agent-reach/store";
import { checkFormat } from "../format.ts";
import type { Demand } from "./selector.ts";

export const recordFormat = 1;

export type FinalState = "succeeded" | "failed" | "timed_out" | "canceled";
/** No record says `assigned`: that is a queued task which has a claim. */
export type StoredState = "waiting" | "queued" | "running" | "suspended" | FinalState;
export type State = StoredState | "assigned";
export type AttemptOutcome = FinalState | "lost" | "released";

/** Who a claim is for. */
export interface Holder {
  instance: string;
  agent: string;
  /** Of the capability. */
  version: string;
}

export interface EndedAttempt extends Holder {
  startedAt: number;
  endedAt: number;
  outcome: AttemptOutcome;
  error?: FailureData | undefined;
  /** How many events it sent; unknown unless it sent a result. */
  events?: number | undefined;
  /** Where the task went from here, unless it ended. */
  next?: "waiting" | "queued";
}

export interface Wait {
  reason: string;
  /** For people. */
  message: string;
  /** When to ask the gates again. Without it, the rule that holds the task must have it `woken`. */
  until?: number;
}

/**
 * A task as the store keeps it, as JSON, and as history keeps it once final. Payloads are stored apart.
 * Times are on the store's clock. A field that a task does not use is absent.
 */
export interface TaskRecord extends Demand {
  v: typeof recordFormat;
  id: string;
  state: StoredState;
  caller: string;
  traceId: string;
  createdAt: number;
  endedAt?: number;
  /** Its score in its queue. Each return there raises it by one, which tells a stale copy of the record from the current one. */
  place: number;
  /** Lengths of the payloads, so that reading many can be bounded. */
  inputLength: number;
  outputLength?: number;
  labels?: Readonly<Record<string, string>> | undefined;
  contextId?: string | undefined;

  parentId?: string;
  rootId?: string;
  hops?: number;

  maxAttempts: number;
  delayMs?: number | undefined;
  backoffMs?: number | undefined;
  timeoutMs?: number | undefined;
  idleTimeoutMs?: number | undefined;
  totalTimeoutMs?: number | undefined;
  deadline?: number;
  retryAt?: number;
  /** Digests of the input schemas that are known to accept the input. */
  acceptedBy?: readonly string[];

  /** While `waiting`. */
  wait?: Wait | undefined;
  /** While `running` or `suspended`: the attempt's running time up to `at`, for a replica that takes it over. */
  clock?: { ranMs: number; at: number } | undefined;
  attempts: readonly EndedAttempt[];
  error?: FailureData | undefined;

  /** The replicas to tell of its ending and, if it is `followed`, of every change. */
  watchers: readonly string[];
  followed?: true;
  /** What keeps it from moving to history once it is final. */
  holds?: readonly string[] | undefined;
}

/**
 * Field by field, so that all copies have one shape. With a spread, V8 gives each copy a hidden class of its own as
 * soon as it gains a field, which slows everything that reads it.
 */
export function copyOf(record: TaskRecord): TaskRecord {
  return {
    v: record.v,
    id: record.id,
    capability: record.capability,
    selector: record.selector,
    state: record.state,
    caller: record.caller,
    traceId: record.traceId,
    createdAt: record.createdAt,
    endedAt: record.endedAt,
    place: record.place,
    inputLength: record.inputLength,
    outputLength: record.outputLength,
    labels: record.labels,
    contextId: record.contextId,
    parentId: record.parentId,
    rootId: record.rootId,
    hops: record.hops,
    maxAttempts: record.maxAttempts,
    delayMs: record.delayMs,
    backoffMs: record.backoffMs,
    timeoutMs: record.timeoutMs,
    idleTimeoutMs: record.idleTimeoutMs,
    totalTimeoutMs: record.totalTimeoutMs,
    deadline: record.deadline,
    retryAt: record.retryAt,
    acceptedBy: record.acceptedBy,
    wait: record.wait,
    clock: record.clock,
    attempts: record.attempts,
    error: record.error,
    watchers: record.watchers,
    followed: record.followed,
    holds: record.holds,
  } satisfies Record<keyof TaskRecord, unknown>;
}

/** A record as it was read or written, with what a commit must guard on. */
export interface Task {
  record: TaskRecord;
  version: number;
  claim?: Claim | undefined;
  /** Carried along by whoever has it, to spare a read. */
  input?: string | undefined;
}

/** What an archived task leaves behind for a while, so that its submit, sent again, makes no second task. */
export const stub = JSON.stringify({ v: recordFormat, archived: true });

export function parseRecord(text: string): TaskRecord {
  const record = JSON.parse(text) as TaskRecord;
  checkFormat(`task ${record.id}`, record.v, recordFormat);
  return record;
}

export function isFinal(state: State): state is FinalState {
  return state === "succeeded" || state === "failed" || state === "timed_out" || state === "canceled";
}

export function stateOf({ record, claim }: Task): State {
  return claim && record.state === "queued" ? "assigned" : record.state;
}

export function formatHolder({ instance, agent, version }: Holder): string {
  return JSON.stringify([instance, agent, version]);
}

export function holderOf(claim: Claim): Holder {
  const [instance, agent, version] = JSON.parse(claim.holder) as [string, string, string];
  return { instance, agent, version };
}

/** The agent of the latest attempt. */
export function agentOf({ record, claim }: Task): string | undefined {
  return claim ? holderOf(claim).agent : record.attempts.at(-1)?.agent;
}
