// What the shapes of the routes' JSON are made with. Replies may gain members, so only what a request may hold is closed.

import {
  budgetRanges,
  deliveries,
  maxAttemptsLimit,
  maxDependencies,
  maxDurationMs,
  maxLabels,
  maxNameBytes,
  maxTags,
  maxWebhookUrlLength,
  priorities,
  reasons,
} from "@agent-reach/protocol";
import { taskStates } from "@agent-reach/sdk/verbatim";
import type { Schema } from "./operation.ts";

export const string = { type: "string" };
export const integer = { type: "integer" };
export const number = { type: "number" };
export const boolean = { type: "boolean" };
export const time = { type: "string", format: "date-time" };
export const payload = { description: "Any JSON, as it was written. A file within it is a `File`." };
export const jsonSchema = { type: ["object", "boolean"], description: "A JSON Schema." };

export const id = { type: "string", pattern: "^[A-Za-z0-9_-]{1,64}$" };
export const name = { type: "string", minLength: 1, maxLength: maxNameBytes };
export const fraction = { type: "number", minimum: 0, maximum: 1 };
export const choice = (...values: readonly string[]): Schema => ({ type: "string", enum: values });
export const taskState = choice(...taskStates);
export const instanceStatus = choice("idle", "busy", "draining", "gone");
export const questionKind = choice("question", "approval");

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

export const strings = listOf(string);
export const stringMap = { type: "object", additionalProperties: string };
const labels = { ...stringMap, maxProperties: maxLabels };
const milliseconds = (minimum: number): Schema => ({ type: "number", minimum, maximum: maxDurationMs });
export const usage = object({ inputTokens: integer, outputTokens: integer, cost: number });
export const budget = closed(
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

export const reason = { type: "string", description: `One of ${reasons.join(", ")}. A newer mesh may give others.` };

export const page = (member: string, component: string, more: Record<string, Schema> = {}): Schema =>
  object(
    { [member]: listOf(ref(component)) },
    { next: { ...string, description: "Absent on the last page." }, ...more },
  );
