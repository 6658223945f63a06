import type { Policy } from "@agent-reach/config/policies";
import type { Limits } from "@agent-reach/protocol";

/** The alerts that fire and clear. One that can hold another back stands before it. */
export const alertKinds = ["no_agent", "backlog", "untaken", "failures", "latency"] as const;
export type AlertKind = (typeof alertKinds)[number];

/**
 * In the units of an alert's value: a share from 0 to 1 for `failures`, tasks for `backlog`, and otherwise milliseconds.
 * Undefined if the policy has switched the alert off.
 */
export function thresholdOf(kind: AlertKind, limits: Limits, policy: Policy | undefined): number | undefined {
  const given = policy?.alerts;
  if (given === false) return undefined;
  switch (kind) {
    case "failures":
      return given?.failures === false ? undefined : (given?.failures ?? limits.failuresAlertPercent) / 100;
    case "latency":
      return chosen(given?.p95, limits.latencyAlertMs);
    case "backlog":
      return chosen(given?.backlog, limits.backlogAlertTasks);
    case "no_agent":
      return chosen(given?.noAgent, limits.noAgentAlertMs);
    case "untaken":
      return chosen(given?.untaken, limits.untakenAlertMs);
  }
}

function chosen(given: number | false | undefined, byDefault: number): number | undefined {
  return given === false ? undefined : (given ?? byDefault);
}

const looksInWait = 15;
const looksInHold = 4;
const minLookMs = 250;

/** How often to look, so as to see in good time that a wait has passed `waitMs`. */
export function lookPeriodFor(waitMs: number): number {
  return Math.max(minLookMs, Math.ceil(waitMs / looksInWait));
}

export function lookPeriodOf({ alertHoldMs, noAgentAlertMs, untakenAlertMs }: Limits): number {
  const forHold = Math.max(minLookMs, Math.ceil(alertHoldMs / looksInHold));
  return Math.min(forHold, lookPeriodFor(Math.min(noAgentAlertMs, untakenAlertMs)));
}
