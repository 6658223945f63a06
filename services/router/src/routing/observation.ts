// What an attempt's ending says of the agent that made it.
import { reservedPrefix } from "@agent-reach/protocol";
import type { EndedAttempt, TaskRecord } from "../task/record.ts";

/** `refused` may well be the caller's doing or a provider's, so it is no failure of the agent's. */
export type Verdict = "succeeded" | "failed" | "refused";

export interface Sample {
  verdict: Verdict;
  /** Failing takes no time, so only an attempt that succeeded or timed out has one. */
  latencyMs: number | undefined;
  cost: number;
}

export interface Observation extends Sample {
  capability: string;
  agent: string;
  agentVersion: string;
  version: string;
  instance: string;
  upstream: string | undefined;
  /** Its caller had a say in who took it. */
  pinned: boolean;
}

export function verdictOn({ outcome, error }: EndedAttempt): Verdict | undefined {
  switch (outcome) {
    case "succeeded":
      return outcome;
    case "lost":
    case "timed_out":
      return "failed";
    case "failed":
      return error?.retryable || error?.reason === "INVALID_OUTPUT" ? "failed" : "refused";
    case "declined":
    case "deferred":
      return "refused";
    default:
      return undefined;
  }
}

/** Of the task's latest attempt, which was made at `capability`. */
export function observationOf(record: TaskRecord, capability: string): Observation | undefined {
  const attempt = record.attempts.at(-1);
  const verdict = attempt && verdictOn(attempt);
  if (!verdict || capability.startsWith(reservedPrefix)) return undefined;
  const { agent, version, agentVersion = version, instance, outcome, startedAt, endedAt, usage } = attempt;
  const { selector } = record;
  return {
    capability,
    agent,
    agentVersion,
    version,
    instance,
    upstream: record.upstream,
    pinned: (selector?.agent ?? selector?.instance ?? selector?.version ?? selector?.tags) !== undefined,
    verdict,
    latencyMs: outcome === "succeeded" || outcome === "timed_out" ? endedAt - startedAt : undefined,
    cost: usage?.cost ?? 0,
  };
}
