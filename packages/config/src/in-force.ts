// What routers load. It imports none of the code that reads files.
import { actionOf, policyFor } from "./actions.ts";
import type { ActionSpec } from "./kinds/action.ts";
import type { LimitSpec } from "./kinds/limit.ts";
import type { OptionsSpec, PolicySpec } from "./kinds/policy.ts";
import type { ProbeSpec } from "./kinds/probe.ts";
import type { WorkflowSpec } from "./kinds/workflow.ts";
import type { Breaker, Policies, Policy, PolicyOptions, Probe, SharedLimit } from "./policies.ts";
import { type Document, decodeConfig } from "./stored.ts";
import { workflowOf } from "./workflow-meaning.ts";

const defaultEveryMs = 5 * 60_000;

/** The meaning of a stored configuration. */
export function policiesOf(json: string): Policies {
  const documents = decodeConfig(json);
  const ofKind = (wanted: string): Document[] => documents.filter(({ kind }) => kind === wanted);
  const specsOf = <Spec>(kind: string): Spec[] => ofKind(kind).map(({ spec }) => spec as Spec);
  const limits = new Map<string, SharedLimit>(specsOf<LimitSpec>("Limit").map((limit) => [limit.name, limit]));
  const policies = new Map(specsOf<PolicySpec>("Policy").map((spec) => [spec.capability, policyOf(spec, limits)]));
  const workflows = new Map(specsOf<WorkflowSpec>("Workflow").map((spec) => [spec.name, workflowOf(spec)]));
  const actions = new Map(specsOf<ActionSpec>("Action").map((spec) => [spec.name, actionOf(spec)]));
  for (const action of actions.values()) {
    policies.set(action.name, policyFor(action, policies.get(action.name)));
  }
  const appliers = new Map(
    ofKind("Workflow").flatMap(({ name, applier }) => (applier ? [[name, applier.tokenId]] : [])),
  );
  const probes = new Map(ofKind("Probe").map((document) => [document.name, probeOf(document)]));
  const governed = [...policies.keys()];
  return { of: (capability) => policies.get(capability), governed, workflows, appliers, actions, probes };
}

function probeOf({ spec, applier }: Document): Probe {
  const { name, capability, input = "null", check = [], every, cron, timeZone = "UTC", timeout } = spec as ProbeSpec;
  const timing = cron === undefined ? { everyMs: every ?? defaultEveryMs } : { cron, timeZone };
  return { name, capability, input, checks: check, timing, timeoutMs: timeout, tokenId: applier?.tokenId };
}

function policyOf(spec: PolicySpec, limits: ReadonlyMap<string, SharedLimit>): Policy {
  return {
    callers: spec.callers,
    defaults: optionsOf(spec),
    enforced: optionsOf(spec.enforce ?? {}),
    strategy: spec.strategy === "least_active" ? undefined : spec.strategy,
    patienceMs: spec.patience,
    canary: spec.canary,
    rateLimit: spec.rateLimit,
    concurrency: spec.concurrency,
    queueLimit: spec.queueLimit,
    // No version is stored in which a named Limit is missing.
    limits: (spec.limits ?? []).map((name) => limits.get(name) as SharedLimit),
    breaker: spec.breaker && breakerOf(spec.breaker),
    cacheMs: spec.cache,
    redact: spec.redact?.map(({ keys }) => keys),
    surge: spec.surge,
    alerts: spec.alerts,
    approval: spec.approval && timed(spec.approval),
    loops: spec.loops && { ...spec.loops, ask: spec.loops.ask && timed(spec.loops.ask) },
  };
}

/** An option that is not set has no key, so that one set of options can be spread over another. */
function optionsOf(spec: OptionsSpec): PolicyOptions {
  const options: PolicyOptions = {
    priority: spec.priority,
    delivery: spec.delivery,
    maxAttempts: spec.maxAttempts,
    backoffMs: spec.backoff,
    timeoutMs: spec.timeout,
    idleTimeoutMs: spec.idleTimeout,
    totalTimeoutMs: spec.totalTimeout,
    budget: spec.budget,
  };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

function timed<Spec extends { timeout?: number }>({ timeout, ...rest }: Spec) {
  return { ...rest, timeoutMs: timeout };
}

function breakerOf({ failures, openFor, trials, fallback }: NonNullable<PolicySpec["breaker"]>): Breaker {
  const breaker: Breaker = { failures, openMs: openFor, trials };
  if (fallback?.capability !== undefined) breaker.fallback = { capability: fallback.capability };
  if (fallback?.output !== undefined) breaker.fallback = { outputJson: fallback.output };
  return breaker;
}
