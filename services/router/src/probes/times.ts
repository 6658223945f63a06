import type { Probe } from "@agent-reach/config/policies";
import { maxDurationMs } from "@agent-reach/protocol";
import { lifetimeOf } from "../rules/probes/rule.ts";
import { nextDue } from "../schedules/due.ts";

const roundsKept = 3;

/** The first round after `now`, in step with the one that was due at `dueAt`. Those that were missed are passed over. */
export function nextRound({ timing }: Probe, dueAt: number, now: number): number {
  if ("cron" in timing) return nextDue(timing, now) ?? now + maxDurationMs;
  return now + timing.everyMs - ((now - dueAt) % timing.everyMs);
}

/** A result stands until three more rounds have had their time to replace it. */
export function expiryOf(probe: Probe, dueAt: number, endedAt: number): number {
  let last = endedAt;
  for (let round = 0; round < roundsKept; round++) last = nextRound(probe, dueAt, last);
  return last + lifetimeOf(probe.timeoutMs);
}
