// A task's life, as pure functions from a record, an event and the world to a change.
// Features do not belong here: they are rules, asked at the points below.
import type { FailureData } from "@agent-reach/protocol";
import type { Claim, Listing } from "@agent-reach/store";
import { keys } from "../keys.ts";
import type { Submission, Verdict } from "../rules/rule.ts";
import { Change, type World } from "./change.ts";
import type { Ending, TaskEvent, Termination } from "./event.ts";
import { briefFailure } from "./failures.ts";
import { listingsOf } from "./listings.ts";
import { type EndedAttempt, type FinalState, holderOf, isFinal, type Task, type TaskRecord } from "./record.ts";
import { queueIdOf } from "./selector.ts";

export const wakeTimer = "wake";
const woken: TaskEvent = { type: "woken" };
/** A replica that is pushed out of the list still learns of the ending when it polls. */
const maxWatchers = 8;

/** Makes a task of a draft, or throws the refusal of a rule. */
export function admit(draft: TaskRecord, submission: Submission, world: World): Change {
  const change = new Change({ record: draft, version: 0 }, world);
  for (const rule of world.rules.admit) rule(change, submission);
  if (change.refusal) {
    change.writes.length = 0;
    change.effects.length = 0;
    return change;
  }
  change.writes.push({ op: "put", key: keys.input(draft.id), version: 1, value: submission.input });
  for (const index of listingsOf(change.record)) change.listIn(index);
  change.listIn(keys.unfinished(draft.capability));
  passGates(change);
  return seal(change, 0);
}

/** Gives undefined if the event changes nothing, as when it is stale or comes twice. */
export function decide(task: Task, event: TaskEvent, world: World): Change | undefined {
  const change = new Change(task, world);
  // Claims come and go without touching the record, so its version alone would not notice one.
  change.guards.push({ on: "claim", id: task.record.id, stamp: task.claim?.stamp ?? 0 });
  if (!apply(change, event)) return undefined;
  const { record } = change;
  if (record.followed && !isFinal(record.state) && event.type !== "watched") change.effects.push({ type: "changed" });
  return seal(change, task.version);
}

export function listingOf(record: Pick<TaskRecord, "capability">, queueId: string): Listing {
  return { index: keys.queues(record.capability), member: queueId };
}

function apply(change: Change, event: TaskEvent): boolean {
  if (event.type === "terminated") return terminate(change, event);
  if (event.type === "hold-lifted") {
    change.clearTimer(event.hold);
    return change.lift(event.hold);
  }
  if (isFinal(change.record.state)) return false;
  if (event.type === "timer") return fireTimer(change, event.kind);
  if (event.type === "woken") return wake(change);
  if (event.type === "watched") return addWatcher(change.record, event.replica, event.follow);

  const { claim, record, world } = change;
  if (claim?.stamp !== event.stamp) return false;
  switch (event.type) {
    case "claimed":
      if (world.rules.gateClaim.every((mayStart) => mayStart(change, event.offering, event.input))) return false;
      handBack(change, claim);
      return true;
    case "unclaimed":
      handBack(change, claim);
      return true;
    case "running":
      record.state = event.suspended ? "suspended" : "running";
      record.clock = { ranMs: event.ranMs, at: world.now };
      return true;
    case "attempt-ended":
      endAttempt(change, claim, event.ending, event.events);
      return true;
  }
}

function seal(change: Change, version: number): Change {
  const { record } = change;
  const text = JSON.stringify(record);
  // Nothing changes a final task that has no holds, so this is reached once.
  if (isFinal(record.state) && !record.holds) {
    change.writes.push({ op: "add", index: keys.archive, member: record.id, score: change.world.now });
    change.effects.push({ type: "archivable", text, output: change.output });
  }
  change.writes.push({ op: "put", key: keys.task(record.id), version: version + 1, value: text });
  return change;
}

/** Queues the task, unless a gate holds it. */
function passGates(change: Change): "waiting" | "queued" {
  const { record } = change;
  for (const gate of change.world.rules.gate) {
    const wait = gate(change);
    if (!wait) continue;
    record.wait = wait;
    record.state = "waiting";
    if (wait.until !== undefined) change.setTimer(wakeTimer, wait.until);
    return record.state;
  }
  if (record.wait) record.wait = undefined;
  record.state = "queued";
  record.place += 1;
  const queueId = queueIdOf(record);
  change.writes.push(
    { op: "add", index: keys.queue(queueId), member: record.id, score: record.place },
    { op: "add", ...listingOf(record, queueId), score: 0 },
  );
  change.effects.push({ type: "queued", queueId });
  return record.state;
}

function fireTimer(change: Change, kind: string): boolean {
  change.clearTimer(kind);
  const event = kind === wakeTimer ? woken : change.world.rules.timers.get(kind)?.(change.record);
  if (event) apply(change, event);
  return true;
}

function wake(change: Change): boolean {
  if (change.record.state !== "waiting") return false;
  change.clearTimer(wakeTimer);
  passGates(change);
  return true;
}

function addWatcher(record: TaskRecord, replica: string, follow: boolean): boolean {
  if (record.watchers.includes(replica) && (record.followed || !follow)) return false;
  record.watchers = [...record.watchers.filter((other) => other !== replica), replica].slice(-maxWatchers);
  if (follow) record.followed = true;
  return true;
}

function unclaim(change: Change, instance: string): void {
  change.writes.push({ op: "unclaim", id: change.record.id, held: keys.held(instance) });
  change.claim = undefined;
  if (change.record.clock) change.record.clock = undefined;
}

function handBack(change: Change, claim: Claim): void {
  unclaim(change, holderOf(claim).instance);
  passGates(change);
}

function recordAttempt(
  change: Change,
  claim: Claim,
  outcome: EndedAttempt["outcome"],
  error: FailureData | undefined,
  events?: number,
): EndedAttempt {
  const { instance, agent, version } = holderOf(claim);
  const attempt: EndedAttempt = {
    instance,
    agent,
    version,
    startedAt: claim.at,
    endedAt: Math.max(claim.at, change.world.now),
    outcome,
    error: error && briefFailure(error),
    events,
  };
  change.record.attempts = [...change.record.attempts, attempt];
  unclaim(change, instance);
  return attempt;
}

function endAttempt(change: Change, claim: Claim, reported: Ending, events: number | undefined): void {
  let verdict: Verdict = { ending: reported, again: false };
  for (const rule of change.world.rules.settleAttempt) verdict = rule(change, verdict);
  const { ending } = verdict;
  const error = "error" in ending ? ending.error : undefined;
  const attempt = recordAttempt(change, claim, ending.outcome, error, events);
  if (verdict.again || ending.outcome === "released") attempt.next = passGates(change);
  else if (ending.outcome !== "succeeded") end(change, ending.outcome === "timed_out" ? "timed_out" : "failed", error);
  else {
    change.output = ending.output;
    change.record.outputLength = ending.output.length;
    change.writes.push({ op: "put", key: keys.output(change.record.id), version: 1, value: ending.output });
    end(change, "succeeded", undefined);
  }
}

function terminate(change: Change, { state, error, onlyIfQueued, lifts }: Termination): boolean {
  const { record, claim } = change;
  const lifted = lifts !== undefined && change.lift(lifts);
  if (isFinal(record.state) || (onlyIfQueued && (claim || record.state !== "queued"))) return lifted;
  if (claim) {
    const { instance } = recordAttempt(change, claim, state, error);
    change.effects.push({ type: "abort", instance, stamp: claim.stamp, reason: { ...error, taskId: record.id } });
  } else if (record.state === "queued") {
    const queueId = queueIdOf(record);
    const listing = listingOf(record, queueId);
    change.writes.push({ op: "remove", index: keys.queue(queueId), members: [record.id], listing });
  } else {
    record.wait = undefined;
    change.clearTimer(wakeTimer);
  }
  end(change, state, error);
  return true;
}

function end(change: Change, state: FinalState, error: FailureData | undefined): void {
  const { record, world } = change;
  record.state = state;
  record.endedAt = Math.max(record.attempts.at(-1)?.endedAt ?? record.createdAt, world.now);
  if (error) record.error = { ...error, taskId: record.id };
  change.unlistFrom(keys.unfinished(record.capability));
  for (const rule of world.rules.settleTask) rule(change);
  for (const [name, aftermath] of world.rules.aftermaths) {
    if (!change.reaches(aftermath.index(record.id), 1)) continue;
    change.hold(name);
    change.setTimer(name, world.now);
  }
  change.effects.push({ type: "ended", output: change.output });
}
