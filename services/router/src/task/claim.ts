// What happens to a task while it has a claim, and how the claim ends.
import type { FailureData } from "@agent-reach/protocol";
import type { Claim } from "@agent-reach/store";
import { keys } from "../keys.ts";
import type { Verdict } from "../rules/rule.ts";
import type { Change } from "./change.ts";
import { conclude } from "./conclusion.ts";
import type { Conclusion, Ending } from "./event.ts";
import { briefFailure, failure } from "./failures.ts";
import { passGates } from "./gates.ts";
import { type EndedAttempt, type Holder, holderOf, mayHaveStarted, type Usage } from "./record.ts";

/** Totals only rise, so a report that comes twice, or late, is charged once. */
export function noteUsage(change: Change, total: Usage): void {
  const { inputTokens = 0, outputTokens = 0, cost = 0 } = change.record.usage ?? {};
  const usage: Usage = {
    inputTokens: Math.max(inputTokens, total.inputTokens),
    outputTokens: Math.max(outputTokens, total.outputTokens),
    cost: Math.max(cost, total.cost),
  };
  change.record.usage = usage;
  const tokens = usage.inputTokens + usage.outputTokens - inputTokens - outputTokens;
  for (const rule of change.world.rules.settleUsage) rule(change, { tokens, cost: usage.cost - cost });
}

/** Gives the task back as if it had not been taken. */
export function handBack(change: Change, claim: Claim): void {
  unclaim(change, claim, holderOf(claim), false);
  passGates(change);
}

/** Ends a claim for which its holder has no attempt. If the record says that there was one, the store forgot its ending. */
export function disown(change: Change, claim: Claim): void {
  const { state } = change.record;
  if (state === "running" || state === "suspended") {
    const error = failure("AGENT_LOST", "the store lost this attempt's ending, as it can in a failover", true);
    endAttempt(change, claim, { outcome: "lost", error }, undefined);
  } else handBack(change, claim);
}

export function endAttempt(change: Change, claim: Claim, reported: Ending, events: number | undefined): void {
  let verdict: Verdict = { ending: reported, again: reported.outcome !== "succeeded" };
  for (const rule of change.world.rules.settleAttempt) verdict = rule(change, verdict);
  const { ending } = verdict;
  const error = "error" in ending ? ending.error : undefined;
  const started = !(ending.outcome === "released" && ending.unstarted);
  const attempt = recordAttempt(change, claim, ending.outcome, error, started);
  attempt.events = events;
  if (verdict.again) attempt.next = passGates(change);
  else if (ending.outcome === "succeeded") {
    if (change.record.parentId) change.record.entryIds = ending.entryIds;
    conclude(change, { state: "succeeded", output: ending.output });
  } else {
    const state = ending.outcome === "timed_out" ? "timed_out" : "failed";
    conclude(change, { state, error: (verdict.error ?? error) as FailureData });
  }
}

/** Ends the attempt because its task ends, and has its handler told. */
export function interrupt(change: Change, claim: Claim, conclusion: Conclusion): void {
  const error = "error" in conclusion ? conclusion.error : undefined;
  const { instance } = recordAttempt(change, claim, conclusion.state, error, mayHaveStarted(change.record));
  const reason = error && { ...error, taskId: change.record.id };
  if (reason) change.effects.push({ type: "abort", instance, stamp: claim.stamp, reason });
}

function recordAttempt(
  change: Change,
  claim: Claim,
  outcome: EndedAttempt["outcome"],
  error: FailureData | undefined,
  started: boolean,
): EndedAttempt {
  const { record } = change;
  const holder = holderOf(claim);
  const attempt: EndedAttempt = {
    instance: holder.instance,
    agent: holder.agent,
    version: holder.version,
    agentVersion: holder.agentVersion,
    idempotent: holder.idempotent,
    startedAt: claim.at,
    endedAt: Math.max(claim.at, change.world.now),
    outcome,
    unstarted: started ? undefined : true,
    error: error && briefFailure(error),
    usage: record.usage,
    events: undefined,
  };
  record.attempts = [...record.attempts, attempt];
  record.choice = holder.choice;
  change.effects.push({ type: "attempted", capability: record.capability, error });
  unclaim(change, claim, holder, started);
  return attempt;
}

/** Every claim ends here, so whatever its take was charged for is always given back. */
function unclaim(change: Change, claim: Claim, { instance, places, windows }: Holder, started: boolean): void {
  const { record, writes, effects } = change;
  writes.push({ op: "unclaim", id: record.id, held: keys.held(instance) });
  change.claim = undefined;
  record.clock = undefined;
  record.awaiting = undefined;
  record.usage = undefined;
  for (const index of places ?? []) {
    change.unlistFrom(index);
    effects.push({ type: "room", index });
  }
  for (const index of (started ? undefined : windows) ?? []) {
    writes.push({ op: "remove", index, members: [String(claim.stamp)] });
    effects.push({ type: "room", index });
  }
}
