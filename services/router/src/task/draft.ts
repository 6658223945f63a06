import type { Policy, PolicyOptions } from "@agent-reach/config/policies";
import {
  checkAllow,
  checkId,
  checkName,
  deliveries,
  type Limits,
  maxAttemptsLimit,
  maxDependencies,
  maxDurationMs,
  maxLabels,
  maxTags,
  priorities,
  quote,
  ReachError,
} from "@agent-reach/protocol";
import type { Selector as SelectorMessage, TaskSpec } from "@agent-reach/protocol/task";
import validRange from "semver/ranges/valid.js";
import { recordFormat, type TaskRecord } from "./record.ts";
import type { Selector } from "./selector.ts";
import { traceIdOf } from "./trace-id.ts";

export interface Origin {
  caller: string;
  replica: string;
  now: number;
  /** Rises with each task that this replica makes. */
  place: number;
  limits: Limits;
  policy: Policy | undefined;
}

/** A key that an SDK made of a call's digest tells people nothing. */
const derivedKey = /^[0-9a-f]{64}#\d+(@[0-9a-f]{32})?$/;
const noOptions: PolicyOptions = {};

/** Checks a caller's options, puts them between its policy's defaults and what that enforces, and gives the record. */
export function draftOf(spec: TaskSpec, inputLength: number, origin: Origin): TaskRecord {
  checkId("the task id", spec.id);
  checkName("the capability", spec.capability);
  if (spec.contextId) checkId("the context", spec.contextId);
  if (spec.requestId) checkId("the request id", spec.requestId);
  if (spec.maxAttempts !== undefined) checkRange("maxAttempts", spec.maxAttempts, 1, maxAttemptsLimit);
  if (spec.allow) checkAllow(spec.allow.patterns);
  const defaults = origin.policy?.defaults ?? noOptions;
  const enforced = origin.policy?.enforced ?? noOptions;
  const priority =
    enforced.priority ?? choiceOf("priority", priorities, spec.priority) ?? defaults.priority ?? "normal";
  const delivery = enforced.delivery ?? choiceOf("delivery", deliveries, spec.delivery) ?? defaults.delivery;
  const maxAttempts =
    enforced.maxAttempts?.[priority] ??
    spec.maxAttempts ??
    defaults.maxAttempts?.[priority] ??
    origin.limits.maxAttempts;
  return {
    v: recordFormat,
    id: spec.id,
    capability: spec.capability,
    selector: spec.selector && selectorOf(spec.selector),
    priority: priority === "normal" ? undefined : priority,
    state: "waiting",
    caller: origin.caller,
    tokenId: undefined,
    allow: spec.allow && { patterns: [...new Set(spec.allow.patterns)], setBy: spec.id },
    traceId: traceIdOf(spec.id),
    tracing: undefined,
    createdAt: origin.now,
    place: origin.place,
    inputLength,
    labels: labelsOf(spec.labels),
    contextId: spec.contextId || undefined,
    project: nameOf("the project", spec.project),
    session: nameOf("the session", spec.session),
    key: spec.parent && !derivedKey.test(spec.key) ? nameOf("the key", spec.key) : undefined,
    maxAttempts: delivery === "at_most_once" ? 1 : maxAttempts,
    delayMs: durationOf("delayMs", spec.delayMs, 0),
    backoffMs: enforced.backoffMs ?? durationOf("backoffMs", spec.backoffMs, 0) ?? defaults.backoffMs,
    timeoutMs: enforced.timeoutMs ?? durationOf("timeoutMs", spec.timeoutMs, 1) ?? defaults.timeoutMs,
    idleTimeoutMs:
      enforced.idleTimeoutMs ?? durationOf("idleTimeoutMs", spec.idleTimeoutMs, 1) ?? defaults.idleTimeoutMs,
    totalTimeoutMs:
      enforced.totalTimeoutMs ?? durationOf("totalTimeoutMs", spec.totalTimeoutMs, 1) ?? defaults.totalTimeoutMs,
    delivery: delivery === "at_least_once" ? undefined : delivery,
    requestId: spec.requestId || undefined,
    noFallback: spec.noFallback || undefined,
    onComplete: nameOf("onComplete", spec.onComplete),
    dependsOn: dependenciesOf(spec.dependsOn),
    orderingKey: nameOf("the ordering key", spec.orderingKey),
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

function checkRange(option: string, value: number, min: number, max: number): void {
  if (value < min || value > max) {
    throw new ReachError("INVALID_ARGUMENT", `${option} is ${value}; give a whole number from ${min} to ${max}`);
  }
}

/** `names` are an enum's values from 1. */
function choiceOf<Name>(option: string, names: readonly Name[], code: number): Name | undefined {
  checkRange(option, code, 0, names.length);
  return code === 0 ? undefined : names[code - 1];
}

function nameOf(what: string, given: string): string | undefined {
  if (given) checkName(what, given);
  return given || undefined;
}

function dependenciesOf(ids: string[]): string[] | undefined {
  if (ids.length === 0) return undefined;
  if (ids.length > maxDependencies) {
    const advice = "join them in stages";
    throw new ReachError(
      "TOO_LARGE",
      `dependsOn has ${ids.length} tasks, and the limit is ${maxDependencies}; ${advice}`,
    );
  }
  for (const id of ids) checkId("the dependency", id);
  return [...new Set(ids)];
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
