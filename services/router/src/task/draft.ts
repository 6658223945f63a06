import { createHash } from "node:crypto";
import {
  checkId,
  checkName,
  type Limits,
  maxAttemptsLimit,
  maxDurationMs,
  maxLabels,
  maxTags,
  quote,
  ReachError,
} from "@agent-reach/protocol";
import type { Selector as SelectorMessage, TaskSpec } from "@agent-reach/protocol/task";
import validRange from "semver/ranges/valid.js";
import { recordFormat, type TaskRecord } from "./record.ts";
import type { Selector } from "./selector.ts";

export interface Origin {
  caller: string;
  replica: string;
  now: number;
  /** Rises with each task that this replica makes. */
  place: number;
  limits: Limits;
}

/** Checks a caller's options, and gives the record that the admit rules start from. */
export function draftOf(spec: TaskSpec, inputLength: number, origin: Origin): TaskRecord {
  checkId("the task id", spec.id);
  checkName("the capability", spec.capability);
  if (spec.contextId) checkId("the context", spec.contextId);
  const maxAttempts = spec.maxAttempts ?? origin.limits.maxAttempts;
  checkRange("maxAttempts", maxAttempts, 1, maxAttemptsLimit);
  return {
    v: recordFormat,
    id: spec.id,
    capability: spec.capability,
    selector: spec.selector && selectorOf(spec.selector),
    state: "waiting",
    caller: origin.caller,
    traceId: traceIdOf(spec.id),
    createdAt: origin.now,
    place: origin.place,
    inputLength,
    labels: labelsOf(spec.labels),
    contextId: spec.contextId || undefined,
    maxAttempts,
    delayMs: durationOf("delayMs", spec.delayMs, 0),
    backoffMs: durationOf("backoffMs", spec.backoffMs, 0),
    timeoutMs: durationOf("timeoutMs", spec.timeoutMs, 1),
    idleTimeoutMs: durationOf("idleTimeoutMs", spec.idleTimeoutMs, 1),
    totalTimeoutMs: durationOf("totalTimeoutMs", spec.totalTimeoutMs, 1),
    attempts: [],
    watchers: [origin.replica],
  };
}

export function checkLabelCount(labels: Readonly<Record<string, string>>): void {
  const count = Object.keys(labels).length;
  if (count > maxLabels) {
    throw new ReachError(
      "TOO_LARGE",
      `there are ${count} labels, inherited ones included, and the limit is ${maxLabels}`,
    );
  }
}

export function labelsOf(labels: Record<string, string>): Record<string, string> | undefined {
  const entries = Object.entries(labels);
  if (entries.length === 0) return undefined;
  checkLabelCount(labels);
  for (const [name, value] of entries) {
    checkName("a label's name", name);
    if (value !== "") checkName(`the value of label ${quote(name)}`, value);
  }
  return labels;
}

/** A UUID's own digits where the id is one: time-ordered ids then keep history's index of traces cheap to add to. */
function traceIdOf(id: string): string {
  const digits = id.replaceAll("-", "");
  return id.length === 36 && /^[0-9a-f]{32}$/.test(digits)
    ? digits
    : createHash("sha256").update(id).digest("hex").slice(0, 32);
}

function checkRange(option: string, value: number, min: number, max: number): void {
  if (value < min || value > max) {
    throw new ReachError("INVALID_ARGUMENT", `${option} is ${value}; give a whole number from ${min} to ${max}`);
  }
}

function durationOf(option: string, given: bigint | undefined, min: number): number | undefined {
  if (given === undefined) return undefined;
  checkRange(option, Number(given), min, maxDurationMs);
  return Number(given);
}

function selectorOf({ agent, instance, agentTags, version }: SelectorMessage): Selector | undefined {
  if (!agent && !instance && !version && agentTags.length === 0) return undefined;
  if (agent) checkName("the agent", agent);
  if (instance) checkId("the instance", instance);
  if (agentTags.length > maxTags) {
    throw new ReachError("TOO_LARGE", `agentTags has ${agentTags.length} tags, and the limit is ${maxTags}`);
  }
  for (const tag of agentTags) checkName("a tag", tag);
  if (version) checkName("the version", version);
  if (version && validRange(version) === null) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `the version ${quote(version)} is not a semver range, such as "^1.2" or "1.2.0"`,
    );
  }
  return {
    agent: agent || undefined,
    instance: instance || undefined,
    tags: agentTags.length > 0 ? [...new Set(agentTags)].sort() : undefined,
    version: version || undefined,
  };
}
