// The JSON that the routes take and give. Replies may gain members, so only what a request may hold is closed.
import {
  budgetRanges,
  deliveries,
  maxAttemptsLimit,
  maxAudience,
  maxDependencies,
  maxDurationMs,
  maxLabels,
  maxNameBytes,
  maxParents,
  maxTags,
  maxWebhookUrlLength,
  priorities,
  reasons,
} from "@agent-reach/protocol";
import type { Schema } from "./operation.ts";

const string = { type: "string" };
const integer = { type: "integer" };
const number = { type: "number" };
const boolean = { type: "boolean" };
const time = { type: "string", format: "date-time" };
const payload = { description: "Any JSON, as it was written. A file within it is a `File`." };
const jsonSchema = { type: ["object", "boolean"], description: "A JSON Schema." };

export const id = { type: "string", pattern: "^[A-Za-z0-9_-]{1,64}$" };
export const name = { type: "string", minLength: 1, maxLength: maxNameBytes };
export const fraction = { type: "number", minimum: 0, maximum: 1 };
export const choice = (...values: readonly string[]): Schema => ({ type: "string", enum: values });
export const taskState = choice(
  "waiting",
  "queued",
  "assigned",
  "running",
  "suspended",
  "succeeded",
  "failed",
  "timed_out",
  "canceled",
);
export const instanceStatus = choice("idle", "busy", "draining", "gone");
export const questionKind = choice("question", "approval");
const retention = choice("transient", "project", "permanent");

export const ref = (component: string): Schema => ({ $ref: `#/components/schemas/${component}` });
export const listOf = (items: Schema, maxItems?: number): Schema => ({ type: "array", items, maxItems });

export function object(always: Record<string, Schema>, sometimes: Record<string, Schema> = {}): Schema {
  const required = Object.keys(always);
  return { type: "object", ...(required.length > 0 && { required }), properties: { ...always, ...sometimes } };
}

export const closed = (members: Record<string, Schema>): Schema => ({
  ...object({}, members),
  additionalProperties: false,
});

const strings = listOf(string);
const labels = { type: "object", additionalProperties: string, maxProperties: maxLabels };
const milliseconds = (minimum: number): Schema => ({ type: "number", minimum, maximum: maxDurationMs });
const usage = object({ inputTokens: integer, outputTokens: integer, cost: number });
const budget = closed(
  Object.fromEntries(
    Object.entries(budgetRanges).map(([measure, { min, max }]) => [
      measure,
      { type: measure === "cost" ? "number" : "integer", minimum: min, maximum: max },
    ]),
  ),
);

export const taskOptions = {
  agent: name,
  instance: id,
  agentTags: listOf(name, maxTags),
  version: name,
  session: name,
  priority: choice(...priorities),
  delayMs: milliseconds(0),
  dependsOn: listOf(id, maxDependencies),
  orderingKey: name,
  delivery: choice(...deliveries),
  idempotencyKey: name,
  maxAttempts: { type: "integer", minimum: 1, maximum: maxAttemptsLimit },
  backoffMs: milliseconds(0),
  timeoutMs: milliseconds(1),
  idleTimeoutMs: milliseconds(1),
  totalTimeoutMs: milliseconds(1),
  context: { ...id, type: ["string", "null"] },
  project: name,
  labels,
  budget,
  allow: listOf(name),
  onComplete: name,
  webhook: {
    ...string,
    format: "uri",
    maxLength: maxWebhookUrlLength,
    description: "Is sent the webhook `taskEnded`. The operator must allow its host.",
  },
};

const reason = { type: "string", description: `One of ${reasons.join(", ")}. A newer mesh may give others.` };
const errorParts = {
  taskId: string,
  code: { ...string, description: "The handler's own." },
  details: { description: "The handler's own." },
  cause: ref("Error"),
};
const described = { version: string, description: string, examples: listOf({}), idempotent: boolean };
const capability = { name: string, ...described };
const capabilityExtras = { inputSchema: jsonSchema, outputSchema: jsonSchema, confidence: fraction };
const weight = { ...number, description: "Evidence fades, so this need not be whole." };
const evidence = { attempts: weight, ratings: weight };
const figures = { successRate: number, latencyMs: number, cost: number, feedback: number };

/** The document's own components. */
export const shapes: Readonly<Record<string, Schema>> = {
  Problem: object({ title: string, status: integer, detail: string, reason, retryable: boolean }, errorParts),
  Error: object({ reason, message: string, retryable: boolean }, errorParts),
  File: object(
    { size: integer, base64: { ...string, contentEncoding: "base64" } },
    { name: string, mediaType: string },
  ),
  TaskOptions: closed(taskOptions),
  Task: object(
    { id: string },
    {
      capability: string,
      state: taskState,
      eventsUrl: {
        ...string,
        description: "Opens this task's events with no token, until it expires. Lists have none.",
      },
      duplicate: { ...boolean, description: "The idempotency key was this earlier task's." },
      input: payload,
      output: payload,
      error: ref("Error"),
      waitingFor: object(
        { reason: string, message: string },
        { until: time, nextStep: string, taskIds: strings, place: integer },
      ),
      attempts: listOf(
        object(
          { number: integer, agent: string, instance: string, version: string, startedAt: time },
          { agentVersion: string, endedAt: time, outcome: string, error: ref("Error"), usage },
        ),
      ),
      agent: string,
      caller: string,
      labels: { type: "object", additionalProperties: string },
      traceId: string,
      parentId: string,
      rootId: string,
      requestId: string,
      contextId: string,
      project: string,
      session: string,
      priority: taskOptions.priority,
      delivery: taskOptions.delivery,
      idempotencyKey: string,
      webhook: string,
      usage,
      createdAt: time,
      endedAt: time,
    },
  ),
  Event: object({
    seq: { ...integer, description: "Also the event's `id`. It rises, though not always by one." },
    attempt: { ...integer, description: "A new attempt voids the deltas of the earlier ones." },
    type: choice("state", "progress", "delta", "gap"),
    data: { description: "For `state`, `{ state }`; the last has the task's `output` or `error` too." },
  }),
  Agent: object(
    {
      id: { ...string, description: "Of this instance." },
      name: string,
      version: string,
      description: string,
      tags: strings,
      status: instanceStatus,
      concurrency: integer,
      active: integer,
      capabilities: listOf(object(capability, capabilityExtras)),
    },
    {
      metadata: { type: "object" },
      confidence: fraction,
      vitals: object({ cpu: number, memory: number }),
      host: string,
      pid: integer,
      attachedAt: time,
      lastSeenAt: time,
    },
  ),
  Capability: object(
    { ...capability, agent: string, agentVersion: string, liveInstances: integer, lastSeenAt: time },
    capabilityExtras,
  ),
  Match: object({ capability: string, score: number, ...described }, capabilityExtras),
  Profile: object(
    {
      capability: string,
      agent: string,
      agentVersion: string,
      ...evidence,
      verified: boolean,
      probes: listOf(
        object({ probe: string, passed: boolean, message: string, taskId: string, at: time, expiresAt: time }),
      ),
      pairings: listOf(object({ after: string, ...evidence }, figures)),
      updatedAt: time,
    },
    figures,
  ),
  NewEntry: closed({
    type: name,
    content: { description: "Any JSON. It is kept as it is written." },
    summary: string,
    tags: listOf(name, maxTags),
    parents: listOf(id, maxParents),
    project: name,
    retention,
    visibleTo: listOf(name, maxAudience),
    id: { ...id, description: "Makes a repeat of this write harmless." },
  }),
  Entry: object(
    { id: string, parents: strings },
    {
      hidden: { ...boolean, description: "In a lineage, the bare place of an entry that the caller may not see." },
      type: string,
      content: payload,
      summary: string,
      tags: strings,
      author: string,
      taskId: string,
      traceId: string,
      project: string,
      retention,
      visibleTo: strings,
      createdAt: time,
      expiresAt: time,
      erasedAt: time,
      warning: { ...string, description: "After a write whose type looks like a misspelt known one." },
    },
  ),
  Assembly: object({
    text: string,
    tokens: integer,
    encoding: string,
    whole: strings,
    summarised: strings,
    erased: strings,
    leftOut: strings,
    leftOutCount: integer,
    hasHiddenLinks: boolean,
  }),
  Question: object(
    {
      id: string,
      kind: questionKind,
      text: string,
      taskId: string,
      capability: string,
      agent: string,
      requester: string,
      traceId: string,
      labels: { type: "object", additionalProperties: string },
      barred: strings,
      askedAt: time,
    },
    { schema: jsonSchema, context: string, approvers: strings, deadline: time, default: payload, input: payload },
  ),
  Receipt: object({ by: string, at: time, asksAgain: boolean }, { approved: boolean }),
  Identity: object(
    { namespace: string, identity: string },
    { tokenId: string, rights: { type: "object", additionalProperties: strings } },
  ),
};

export const page = (member: string, component: string, more: Record<string, Schema> = {}): Schema =>
  object(
    { [member]: listOf(ref(component)) },
    { next: { ...string, description: "Absent on the last page." }, ...more },
  );
