// A task's life, as pure functions from a record, an event and the world to a change.
// Features do not belong here: they are rules, asked at the points below.

import { ReachError } from "@agent-reach/protocol";
import { keys } from "../keys.ts";
import { isDormant } from "../rules/parking/dormancy.ts";
import type { Submission } from "../rules/rule.ts";
import { noteWait } from "../telemetry/waits.ts";
import { Change, type World } from "./change.ts";
import { disown, endAttempt, handBack, interrupt, noteUsage } from "./claim.ts";
import { conclude } from "./conclusion.ts";
import { type Conclusion, type TaskEvent, woken } from "./event.ts";
import { passGates, wakeTimer, withdraw } from "./gates.ts";
import { listingsOf, standingsOf } from "./listings.ts";
import { isFinal, type Task, type TaskRecord } from "./record.ts";
import { formatRecord, withPayloads } from "./record-text.ts";

/** A replica that is pushed out of the list still learns of the ending when it polls. */
const maxWatchers = 8;

/** Makes a task of a draft. If a rule refuses it, the change has that refusal, and guards alone. */
export function admit(draft: TaskRecord, submission: Submission, world: World): Change {
  const change = new Change({ record: draft, version: 0, input: submission.input }, world);
  const { ticket, failure } = submission;
  try {
    if (ticket) {
      if (!change.contains(ticket.index, ticket.member, true)) {
        throw new ReachError("VERSION_CONFLICT", `task ${ticket.member} has been dealt with meanwhile`);
      }
      change.writes.push({ op: "remove", index: ticket.index, members: [ticket.member] });
    }
    for (const rule of world.rules.annotate) rule(change, submission);
    if (!failure) for (const rule of world.rules.admit) rule(change, submission);
  } catch (refusal) {
    change.refusal = refusal;
    change.writes.length = 0;
    change.effects.length = 0;
    return change;
  }
  // Accepted work cannot drain without its children.
  change.optional = !submission.parent;
  change.storePayload("input", submission.input);
  for (const index of listingsOf(change.record)) change.listIn(index);
  change.listIn(keys.unfinished(draft.capability));
  if (failure) conclude(change, { state: "failed", error: failure });
  else if (change.foregone) conclude(change, change.foregone);
  else if (passGates(change) === "waiting") change.record.waitedFirst = true;
  return seal(change, undefined);
}

/** Gives undefined if the event changes nothing, as when it is stale or comes twice. */
export function decide(task: Task, event: TaskEvent, world: World): Change | undefined {
  const change = new Change(task, world);
  // Claims come and go without touching the record, so its version alone would not notice one.
  change.guards.push({ on: "claim", id: task.record.id, stamp: task.claim?.stamp ?? 0 });
  if (!apply(change, task.record, event)) return undefined;
  const { record } = change;
  const roused = isDormant(task.record) && !isDormant(record);
  if ((record.followed || roused) && !isFinal(record.state) && event.type !== "watched")
    change.effects.push({ type: "changed" });
  return seal(change, task);
}

function apply(change: Change, stored: TaskRecord, event: TaskEvent): boolean {
  if (event.type === "hold-lifted") {
    change.clearTimer(event.hold);
    return change.lift(event.hold);
  }
  const lifted = event.type === "terminated" && event.lifts !== undefined && change.lift(event.lifts);
  if (isFinal(stored.state)) return lifted;
  if (event.type === "terminated") return move(change, stored, event);
  if (event.type === "amended") return move(change, stored, event.amend(change));
  if (event.type === "timer") return fireTimer(change, stored, event.kind);
  if (event.type === "watched") return addWatcher(change.record, event.replica, event.follow);

  const { claim, record, world } = change;
  if (claim?.stamp !== event.stamp) return false;
  switch (event.type) {
    case "claimed": {
      const { length } = change.guards;
      const mayStart = world.rules.gateClaim.every((allows) => allows(change, event.offering, event.input));
      if (!mayStart) handBack(change, claim);
      // Leave that rests on a presumption holds only once its guard has been committed.
      return !mayStart || change.guards.length > length;
    }
    case "unclaimed":
      disown(change, claim);
      return true;
    case "running":
      record.state = event.suspended ? "suspended" : "running";
      record.clock = { ranMs: event.ranMs, at: world.now };
      record.awaiting = event.awaiting;
      if (event.awaiting) for (const rule of world.rules.settleWait) rule(change);
      if (event.usage) noteUsage(change, event.usage);
      return true;
    case "attempt-ended":
      if (event.usage) noteUsage(change, event.usage);
      endAttempt(change, claim, event.ending, event.events);
      return true;
  }
}

function seal(change: Change, before: Task | undefined): Change {
  const { record } = change;
  noteWait(change);
  relist(change, before?.record);
  const text = formatRecord(record);
  // Nothing changes a final task that has no holds, so this is reached once.
  if (isFinal(record.state) && !record.holds) {
    change.writes.push({ op: "add", index: keys.archive, member: record.id, score: change.world.now });
    change.effects.push({ type: "archivable", text, output: change.output });
  }
  change.writes.push({
    op: "put",
    key: change.key,
    version: (before?.version ?? 0) + 1,
    value: withPayloads(text, record),
  });
  return change;
}

function relist(change: Change, before: TaskRecord | undefined): void {
  const [was, is] = [before && standingsOf(before), standingsOf(change.record)];
  if (was) for (const index of was) if (!is.includes(index)) change.unlistFrom(index);
  for (const index of is) if (!was?.includes(index)) change.listIn(index);
}

/** Takes the task to its conclusion or, given true, through the gates again. */
function move(change: Change, stored: TaskRecord, to: boolean | Conclusion): boolean {
  if (to === false) return false;
  const { claim } = change;
  if (!claim) withdraw(change, stored);
  if (to !== true) {
    if (claim) interrupt(change, claim, to);
    conclude(change, to);
  } else if (!claim) passGates(change);
  return true;
}

function fireTimer(change: Change, stored: TaskRecord, kind: string): boolean {
  change.clearTimer(kind);
  const event = kind === wakeTimer ? woken : change.world.rules.timers.get(kind)?.(stored);
  if (event) apply(change, stored, event);
  return true;
}

function addWatcher(record: TaskRecord, replica: string, follow: boolean): boolean {
  if (record.watchers.includes(replica) && (record.followed || !follow)) return false;
  record.watchers = [...record.watchers.filter((other) => other !== replica), replica].slice(-maxWatchers);
  if (follow) record.followed = true;
  return true;
}
