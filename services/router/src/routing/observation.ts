// What an attempt's ending says of the agent that made it.
import type { Policy } from "@agent-reach/config/policies";
import { reservedPrefix } from "@agent-reach/protocol";
import { wentBadly } from "../rules/retry-elsewhere/rule.ts";
import type { EndedAttempt, TaskRecord } from "../task/record.ts";

/** `refused` may well be the caller's doing or a provider's, so it is no failure of the agent's. */
export type Verdict = "succeeded" | "failed" | "refused";

export interface Sample {
  verdict: Verdict;
  /** Failing takes no time, so only an attempt that succeeded or took too long has one. */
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
  /** Another instance could have had the task. */
  contested: boolean;
  /** Nothing but chance decided which version got it: not its caller, and not an earlier failure. */
  atRandom: boolean;
}

/** What an attempt is measured against. */
export interface Standard {
  policy: Policy | undefined;
  /** How long the capability's attempts take to succeed, if that is known. */
  usualMs: number | undefined;
}

const overdueFactor = 3;
const overdueSlackMs = 50;

/** Of the task's latest attempt, which was made at `capability`. */
export function observationOf(record: TaskRecord, capability: string, standard: Standard): Observation | undefined {
  const { attempts, selector, choice, preference } = record;
  const attempt = attempts.at(-1);
  const verdict = attempt && verdictOn(attempt, record, standard);
  if (!verdict || capability.startsWith(reservedPrefix)) return undefined;
  const { agent, version, agentVersion = version, instance, outcome, startedAt, endedAt, usage } = attempt;
  const isPinned = (selector?.agent ?? selector?.instance ?? selector?.version ?? selector?.tags) !== undefined;
  const isRetry = attempts.length > 1 && attempts.slice(0, -1).some(wentBadly);
  const isTimed = verdict === "succeeded" || (verdict === "failed" && outcome === "timed_out");
  return {
    capability,
    agent,
    agentVersion,
    version,
    instance,
    upstream: record.upstream,
    contested: choice !== undefined && choice.rows.filter(([, , , , , excluded]) => !excluded).length > 1,
    // A session did fall to its version by chance, but one caller's mistakes in it all fall there too.
    atRandom: !isPinned && !isRetry && !(verdict === "refused" && preference?.session),
    verdict,
    latencyMs: isTimed ? endedAt - startedAt : undefined,
    cost: usage?.cost ?? 0,
  };
}

function verdictOn(attempt: EndedAttempt, record: TaskRecord, { policy, usualMs }: Standard): Verdict | undefined {
  const { outcome, error, unstarted, startedAt, endedAt } = attempt;
  switch (outcome) {
    case "succeeded":
      return outcome;
    case "lost":
      return "failed";
    case "failed":
      return error?.retryable || error?.reason === "INVALID_OUTPUT" ? "failed" : "refused";
    case "declined":
    case "deferred":
      return "refused";
    case "canceled":
      return unstarted ? undefined : "refused";
    case "timed_out": {
      if (unstarted) return undefined;
      // A caller may give too little time; but its timeouts are also how an agent that hangs is seen.
      const isOverdue = usualMs !== undefined && endedAt - startedAt > overdueFactor * usualMs + overdueSlackMs;
      return isOverdue || hadUsualTime(record, endedAt, policy) ? "failed" : "refused";
    }
    default:
      return undefined;
  }
}

/** Whether the time that ran out was the policy's or the mesh's for an attempt, and not the caller's. */
function hadUsualTime(record: TaskRecord, endedAt: number, policy: Policy | undefined): boolean {
  const isPolicys = (option: "timeoutMs" | "idleTimeoutMs"): boolean =>
    record[option] === (policy?.enforced[option] ?? policy?.defaults[option]);
  return (
    endedAt < (record.deadline ?? Number.POSITIVE_INFINITY) && isPolicys("timeoutMs") && isPolicys("idleTimeoutMs")
  );
}
