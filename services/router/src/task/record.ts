import type { Delivery, FailureData, Fence } from "@agent-reach/protocol";
import type { Claim } from "@agent-reach/store";
import type { Mark } from "../audit/marks.ts";
import type { Standings } from "../routing/standings.ts";
import type { CallbackKey } from "../rules/callbacks/rule.ts";
import type { Runaway } from "../rules/loops/runaways.ts";
import type { Closing, Question } from "../rules/questions/question.ts";
import type { Tracing } from "../telemetry/tracing.ts";
import type { Account, Link } from "./heritage.ts";
import type { Demand, Selector } from "./selector.ts";

export const recordFormat = 1;
/** How many of the tasks that it waits for a wait names. */
export const maxNamedTasks = 10;

export type FinalState = "succeeded" | "failed" | "timed_out" | "canceled";
/** No record says `assigned`: that is a queued task which has a claim. */
export type StoredState = "waiting" | "queued" | "running" | "suspended" | FinalState;
export type State = StoredState | "assigned";
/** These spend no attempt. */
export const handBacks = ["released", "declined", "deferred", "parked"] as const;
export type AttemptOutcome = FinalState | "lost" | (typeof handBacks)[number];

/** Who a claim is for. */
export interface Holder {
  instance: string;
  agent: string;
  /** Of the capability. */
  version: string;
  /** Absent where it is the same. */
  agentVersion?: string | undefined;
  idempotent?: true | undefined;
  /** Where a contest chose it. */
  choice?: Standings | undefined;
  /** The indexes that its take charged, which a later policy may no longer name. */
  places?: readonly string[] | undefined;
  windows?: readonly string[] | undefined;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cost: number;
}

export interface EndedAttempt extends Omit<Holder, "places" | "windows" | "choice"> {
  startedAt: number;
  endedAt: number;
  outcome: AttemptOutcome;
  /** Its handler is known not to have started. */
  unstarted?: true | undefined;
  error?: FailureData | undefined;
  usage?: Usage | undefined;
  /** How many events it sent; unknown unless it sent a result. */
  events?: number | undefined;
  /** How many parked attempts just before it this entry stands for too. `usage` includes theirs. */
  folded?: number | undefined;
  /** Where the task went from here, unless it ended. */
  next?: "waiting" | "queued" | undefined;
}

export interface Wait {
  reason: string;
  /** For people. */
  message: string;
  /** When to ask the gates again. Without it, the rule that holds the task must have it `woken`. */
  until?: number;
  /** The first few of the tasks that it waits for. */
  taskIds?: readonly string[];
  /** An index that has the task for as long as it waits. */
  listedIn?: string;
}

/** One round of a probe, for one version of an agent. */
export interface Round {
  /** The id of the record that keeps their rounds. */
  series: string;
  probe: string;
  agent: string;
  agentVersion: string;
  dueAt: number;
}

/** A task's place in a named batch, which a task that runs it again takes over. */
export interface Membership {
  name: string;
  key: string;
  /** Orders the batch's items: the `place` with which the key's first task was submitted. */
  place: number;
  /** Of the capability and the input. */
  digest: string;
}

/**
 * A task as the store keeps it, in the JSON of `formatRecord`, and as history keeps it once final.
 * Times are on the store's clock. A field that a task does not use is absent.
 */
export interface TaskRecord extends Demand {
  v: typeof recordFormat;
  id: string;
  state: StoredState;
  caller: string;
  /** The token whose rights it was admitted with, and hands on. Absent where authentication is off. */
  tokenId?: string | undefined;
  /** If an operator ran it, or its run, again: its first caller, whom a policy's `callers` may name instead. */
  onBehalfOf?: string | undefined;
  /** Binds what it leads to. */
  allow?: Fence | undefined;
  /** Those of earlier work, which bind the task itself too. */
  fences?: readonly Fence[] | undefined;
  traceId: string;
  /** Where its chain joined a sender's trace. Read it with `strandOf`. */
  strand?: string | undefined;
  tracing?: Tracing | undefined;
  createdAt: number;
  endedAt?: number;
  /** Its score in its queue. Each return there raises it by one, which tells a stale copy of the record from the current one. */
  place: number;
  /** When it last joined its queue, unless that was as it was submitted. */
  queuedAt?: number | undefined;
  /** Lengths of the payloads, so that reading many can be bounded. */
  inputLength: number;
  outputLength?: number;
  /** Only a small payload is here, and only in the store's record; ask the `Reader` for either. */
  input?: string | undefined;
  output?: string | undefined;
  /** The blobs that its input and its output name. */
  blobIds?: readonly string[] | undefined;
  labels?: Readonly<Record<string, string>> | undefined;
  contextId?: string | undefined;
  /** Its caller could not read all the ancestors of that entry, so they do not come with it. */
  contextAlone?: true | undefined;
  /** In a rerun and below it: the tree whose entries its handlers share. */
  tree?: string | undefined;
  project?: string | undefined;
  session?: string | undefined;
  /** Under `adaptive`: the agent whose work it follows. */
  upstream?: string | undefined;
  /** The entries that a child wrote last, for its parent to build on. */
  entryIds?: readonly string[] | undefined;

  parentId?: string;
  rootId?: string;
  /** Where there are tokens: the orchestrator or the bridge, if that submitted it for its caller. */
  via?: string | undefined;
  /** The tasks between its root and its parent. */
  betweenIds?: readonly string[];
  hops?: number;
  /** The tasks and notices that led to it, oldest first. */
  chain?: readonly Link[] | undefined;
  /** Who asked for the first of them. */
  requester?: string | undefined;
  /** If the first of them runs an earlier task again, or was detached from one: who asked for that. */
  formerRequesters?: readonly string[] | undefined;
  runaway?: Runaway | undefined;
  /** Every budget that it spends from. */
  budgets?: readonly Account[] | undefined;
  /** A child's name within its parent, unless that was derived from the call. */
  key?: string | undefined;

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
  /** The fields that the audit log hides, and the tasks that led to it which have such fields. */
  marks?: readonly Mark[] | undefined;
  markedAbove?: readonly string[] | undefined;

  /** Absent for at least once. */
  delivery?: Exclude<Delivery, "at_least_once"> | undefined;
  /** Absent where it is the id. */
  requestId?: string | undefined;
  retryOf?: string | undefined;
  /** The earlier runs whose children it takes over, newest first. */
  resumes?: readonly string[] | undefined;
  reusedFrom?: string | undefined;
  /** The options that a reused task was asked for and had no need of. One that runs it again does. */
  waived?: Pick<TaskRecord, "orderingKey" | "onComplete" | "webhook"> | undefined;
  idempotency?: { key: string; inputDigest: string } | undefined;
  /** Its key was sent again, so its first caller may not give it up. */
  rejoined?: true | undefined;
  /** For each call of its handler whose idempotency key was another task's, that task's id. */
  matches?: Readonly<Record<string, string>> | undefined;
  /** Names the calls that are identical to it. If it `leads`, it runs for them all. */
  cache?: { digest: string; leads?: true } | undefined;
  cachedFrom?: string | undefined;
  fallbackFrom?: string | undefined;
  /** Its selector for `fallbackFrom`, which does not bind another capability. */
  formerSelector?: Selector | undefined;
  noFallback?: true | undefined;
  /** The fallbacks that its token may call. */
  fallbacks?: readonly string[] | undefined;
  onComplete?: string | undefined;
  webhook?: string | undefined;
  /** For a webhook's delivery: the task whose outcome it carries. No sender can set it, and no delivery runs without. */
  reports?: string | undefined;
  /** For a probe's task. No sender can set it, and neither its children nor a rerun have it. */
  probe?: Round | undefined;
  batch?: Membership | undefined;
  /** It counts against its policy's `queueLimit`. */
  bounded?: true | undefined;

  dependsOn?: readonly string[] | undefined;
  /** Those of them that have not succeeded yet. */
  unmet?: readonly string[] | undefined;
  /** Never stored: carries a failure among them from the admit to the gate. */
  doomedBy?: FailureData | undefined;
  orderingKey?: string | undefined;
  hasTurn?: true | undefined;
  /** Its number on its ordering key, once its first attempt has ended. Read it with `sequenceOf`. */
  sequence?: number | undefined;
  /** The ordering keys that its ancestors hold. */
  keysAbove?: readonly string[] | undefined;
  /** Its idempotency and ordering keys are its owner's alone, as they are wherever there are tokens. */
  privateKeys?: true | undefined;
  parkedOn?: readonly string[] | undefined;
  /** It is parked on more than a record can name, and `keys.parkedOn` has the rest. */
  parkedOnMore?: true | undefined;
  /** While `suspended`: all the tasks that its handler waits for, if its instance has said. */
  awaiting?: readonly string[] | undefined;
  /** While a person must answer before it can go on. */
  question?: Question | undefined;
  closing?: Closing | undefined;
  callback?: CallbackKey | undefined;
  /** The latest. It counts for a policy's `approval` only if it was given to the capability `policyOf`. */
  approval?: { by: string; at: number; policyOf?: string | undefined } | undefined;

  /** It began as `waiting`. */
  waitedFirst?: true | undefined;
  /** While `waiting`. */
  wait?: Wait | undefined;
  /** While `running` or `suspended`: the attempt's running time up to `at`, for a replica that takes it over. */
  clock?: { ranMs: number; at: number } | undefined;
  /** Of the current attempt, as far as it has been charged. */
  usage?: Usage | undefined;
  attempts: readonly EndedAttempt[];
  /** Of the last of them. */
  choice?: Standings | undefined;
  error?: FailureData | undefined;

  /** The replicas to tell of its ending and, if it is `followed`, of every change. */
  watchers: readonly string[];
  followed?: true;
  /** What keeps it from moving to history once it is final. */
  holds?: readonly string[] | undefined;
}

/** A record as it was read or written, with what a commit must guard on. */
export interface Task {
  record: TaskRecord;
  version: number;
  claim?: Claim | undefined;
  /** Carried along by whoever has it, to spare a read. */
  input?: string | undefined;
}

export function isFinal(state: State): state is FinalState {
  return state === "succeeded" || state === "failed" || state === "timed_out" || state === "canceled";
}

export function stateOf({ record, claim }: Task): State {
  return claim && record.state === "queued" ? "assigned" : record.state;
}

/** For a task that has a claim: outside at least once, a handler starts only after the record says that it runs. */
export function mayHaveStarted({ delivery, state }: TaskRecord): boolean {
  return delivery === undefined || state !== "queued";
}

export function descendsFrom({ parentId, rootId, betweenIds }: TaskRecord, id: string): boolean {
  return id === parentId || id === rootId || betweenIds?.includes(id) === true;
}

/** Whose work it is, even if an operator has run it again. */
export function ownerOf({ caller, onBehalfOf }: TaskRecord): string {
  return onBehalfOf ?? caller;
}

/** A key of the task as the store knows it. No name holds a line break. */
export function storedKey(record: TaskRecord, key: string): string {
  return record.privateKeys ? `${ownerOf(record)}\n${key}` : key;
}

export function storedOrderingKey(record: TaskRecord): string | undefined {
  return record.orderingKey === undefined ? undefined : storedKey(record, record.orderingKey);
}

/** The capability that its caller asked for. */
export function askedFor({ capability, fallbackFrom }: TaskRecord): string {
  return fallbackFrom ?? capability;
}

/** Whether it is a call that gave up before any handler ran: its caller knows, and nothing was done. */
export function gaveUpUnrun({ error, attempts }: TaskRecord): boolean {
  return (error?.reason === "NO_AGENT" || error?.reason === "CIRCUIT_OPEN") && attempts.every((one) => one.unstarted);
}

/** Parking is the mesh's own doing: a handler that had stayed in memory would have been let finish. */
export function wasParked({ attempts }: TaskRecord): boolean {
  return attempts.findLast(({ outcome }) => outcome !== "released")?.outcome === "parked";
}

export function formatHolder(holder: Holder): string {
  return JSON.stringify(holder);
}

export function withChoice(holder: string, choice: Standings): string {
  return `${holder.slice(0, -1)},"choice":${JSON.stringify(choice)}}`;
}

/** The tasks of one take have the same text, and mostly end together. */
const parsedHolders = new Map<string, Readonly<Holder>>();
const maxParsedHolders = 64;

export function holderOf({ holder }: Claim): Readonly<Holder> {
  let parsed = parsedHolders.get(holder);
  if (!parsed) {
    if (parsedHolders.size >= maxParsedHolders) parsedHolders.clear();
    parsed = JSON.parse(holder) as Holder;
    parsedHolders.set(holder, parsed);
  }
  return parsed;
}

/** The agent of the latest attempt. */
export function agentOf({ record, claim }: Task): string | undefined {
  return claim ? holderOf(claim).agent : record.attempts.at(-1)?.agent;
}
