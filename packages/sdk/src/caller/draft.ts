import { createHash } from "node:crypto";
import {
  type Budget,
  budgetMessage,
  childId,
  deliveries,
  packPayload,
  priorities,
  ReachError,
  toPayload,
} from "@agent-reach/protocol";
import type { TaskSpecSchema } from "@agent-reach/protocol/task";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { v7 } from "uuid";
import { abortedError } from "../connection/connection.ts";
import type { CurrentTask } from "../connection/current-task.ts";
import { type Cargo, type PayloadLimits, type Shipped, writePayload } from "../payloads/cargo.ts";
import { spanFor } from "../telemetry/current-span.ts";
import { checkOptions, name } from "../values/options.ts";
import { usageMessage } from "../values/usage.ts";
import { type TaskOptions, taskRules } from "./task-options.ts";

type Spec = MessageInitShape<typeof TaskSpecSchema>;

/** A task that is ready to send, once any `cargo` is: nothing in it can fail to be encoded, or change afterwards. */
export interface Draft {
  id: string;
  spec: Spec;
  /** No less than its size in a frame. */
  bytes: number;
  parent: CurrentTask | undefined;
  signal: AbortSignal | undefined;
  orderingKey: string | undefined;
  onDuplicate: TaskOptions["onDuplicate"];
  onStored: TaskOptions["onStored"];
  /** An input that must be uploaded first. Until then the spec has none, and a child that has no key has no id. */
  cargo: Cargo | undefined;
  /** Only the entry that was asked for, and not one that is inherited, counts towards a default key. */
  askedContextId: string;
  series: number | undefined;
}

/** What an item of `submitMany` joins: the series of its submissions, and a batch if that has a name. */
export interface Joining {
  series?: number | undefined;
  name?: string | undefined;
  budget?: Budget | undefined;
}

/** An option of the SDK's own: no breaker's fallback may stand in for the task. */
export const noFallback: unique symbol = Symbol("noFallback");

/** An option for the orchestrator: the sibling whose output a child works on. It is no part of the child's key or id. */
export const upstream: unique symbol = Symbol("upstream");

export interface UpstreamOption {
  [upstream]?: { key: string } | { id: string } | undefined;
}

/** Room for the ids, the numbers and the framing of one task. */
const fixedBytes = 512;

/** The task of which a call makes a child, if any. */
export function parentFor(task: CurrentTask | undefined, options: TaskOptions | undefined): CurrentTask | undefined {
  return options?.detached === true ? undefined : task;
}

/** `batch` is given for an item of `submitMany`. */
export function draftTask(
  capability: string,
  input: unknown,
  options: TaskOptions | undefined,
  parent: CurrentTask | undefined,
  limits: PayloadLimits,
  batch?: Joining,
): Draft {
  name("the capability", capability);
  if (options !== undefined) checkOptions("a task", options, taskRules);
  const written = writePayload("the input", input, limits, "INVALID_INPUT");
  const cargo = typeof written === "string" ? undefined : written;
  const json = typeof written === "string" ? written : "";
  const spec: Spec = { id: "", capability, input: toPayload(json) };
  let characters = json.length + capability.length + (options ? applyOptions(spec, options) : 0);

  const span = spanFor(options?.traceContext);
  if (span) {
    spec.traceContext = span;
    characters += span.traceparent.length + (span.tracestate?.length ?? 0);
  }

  if (parent?.ending) throw parent.ending;
  if (options?.signal?.aborted) throw abortedError(options.signal);
  const askedContextId = options?.context ?? "";
  if (parent) {
    const key = options?.key ?? (cargo ? undefined : defaultKey(parent, spec, askedContextId, json));
    if (key !== undefined) nameChild(spec, parent, key);
    characters += key?.length ?? 0;
    spec.parent = { taskId: parent.taskId, fence: parent.fence };
    const sibling = (options as UpstreamOption | undefined)?.[upstream];
    if (sibling) spec.upstreamTaskId = "id" in sibling ? sibling.id : childId(parent.taskId, sibling.key);
    if (parent.usage) spec.parentUsage = usageMessage(parent.usage);
    if (options?.context === undefined) spec.contextId = parent.contextId;
  } else if (options?.key === undefined || batch !== undefined) {
    spec.id = v7();
  } else {
    throw new ReachError(
      "INVALID_ARGUMENT",
      'option "key" names a child within its parent, and this task has no parent; leave it out, or use "idempotencyKey"',
    );
  }
  if (batch?.name) {
    // A child's key is its parent's own business, and its id, which follows from that, tells it from the others.
    const key = (!parent && options?.key) || "";
    spec.batch = { batch: batch.name, key, budget: batch.budget && budgetMessage(batch.budget) };
    characters += batch.name.length + key.length;
  }
  return {
    id: spec.id as string,
    spec,
    bytes: fixedBytes + 3 * characters,
    parent,
    signal: options?.signal,
    orderingKey: options?.orderingKey,
    onDuplicate: options?.onDuplicate,
    onStored: options?.onStored,
    cargo,
    askedContextId,
    series: parent ? undefined : batch?.series,
  };
}

/** Completes a draft whose cargo is in the hub. */
export function load(draft: Draft, { payload, digest }: Shipped): void {
  const { spec, parent } = draft;
  spec.input = payload;
  if (parent && draft.id === "") nameChild(spec, parent, defaultKey(parent, spec, draft.askedContextId, digest));
  draft.id = spec.id as string;
  draft.bytes += 3 * packPayload(payload).length;
  draft.cargo = undefined;
}

function nameChild(spec: Spec, parent: CurrentTask, key: string): void {
  spec.id = childId(parent.taskId, key);
  spec.key = key;
  // In a tree that is run again, each child asks the outside world under the id that it had the first time.
  if (parent.requestId !== parent.taskId) spec.requestId = childId(parent.requestId, key);
}

const nameFields = ["idempotencyKey", "orderingKey", "onComplete", "webhook", "project", "session"] as const;

/** Gives the length of the text that it added. */
function applyOptions(spec: Spec, options: TaskOptions): number {
  const { agent, instance, agentTags, version, labels, dependsOn } = options;
  if (agent || instance || agentTags?.length || version) {
    spec.selector = { agent, instance, agentTags: [...new Set(agentTags)].sort(), version };
  }
  if (noFallback in options) spec.noFallback = true;
  if (labels) spec.labels = { ...labels };
  spec.contextId = options.context ?? "";
  spec.maxAttempts = options.maxAttempts;
  if (options.budget) spec.budget = budgetMessage(options.budget);
  for (const field of ["delayMs", "backoffMs", "timeoutMs", "idleTimeoutMs", "totalTimeoutMs"] as const) {
    const ms = options[field];
    if (ms !== undefined) spec[field] = BigInt(Math.ceil(ms));
  }
  if (options.priority) spec.priority = priorities.indexOf(options.priority) + 1;
  if (options.delivery) spec.delivery = deliveries.indexOf(options.delivery) + 1;
  if (dependsOn) spec.dependsOn = [...new Set(dependsOn.map((task) => (typeof task === "string" ? task : task.id)))];
  let characters = 0;
  if (options.allow) {
    spec.allow = { patterns: [...options.allow] };
    characters += JSON.stringify(options.allow).length;
  }
  for (const field of nameFields) {
    const text = options[field];
    if (text === undefined) continue;
    spec[field] = text;
    characters += text.length;
  }
  if (spec.selector || labels || dependsOn)
    characters += JSON.stringify([spec.selector, labels, spec.dependsOn]).length;
  return characters;
}

function defaultKey(parent: CurrentTask, spec: Spec, contextId: string, json: string): string {
  const { capability, selector = {}, project = "" } = spec;
  const { agent = "", instance = "", agentTags = [], version = "" } = selector;
  // Work that is passed by reference differs in its entry alone.
  const target = JSON.stringify([capability, agent, instance, agentTags, version, contextId, project]);
  const fingerprint = createHash("sha256").update(target).update(json).digest("hex");
  return `${fingerprint}#${parent.occurrence(fingerprint)}`;
}
