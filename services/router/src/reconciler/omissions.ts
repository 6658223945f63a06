// The entries that a task's record calls for, and without which it would be stuck, uncounted, unlisted, never archived or
// robbed of its context.

import type { Guard, Listing } from "@agent-reach/store";
import type { ControlView } from "../controls/view.ts";
import { askersOf } from "../history/askers.ts";
import { keys } from "../keys.ts";
import { accountIdOf, accountsOf } from "../rules/budgets/account.ts";
import { declineTimer } from "../rules/decline/rule.ts";
import { arbiterIdOf, arbitration } from "../rules/loops/arbiter.ts";
import { uncalled } from "../rules/on-complete/rule.ts";
import { resumeTimer } from "../rules/pause/rule.ts";
import { releaseTimer } from "../rules/surges/chore.ts";
import { nameOf } from "../rules/surges/held-callers.ts";
import { callingOf } from "../rules/surges/rule.ts";
import { deadlineTimer } from "../rules/total-timeout/rule.ts";
import { unreported } from "../rules/webhooks/rule.ts";
import { unsettled } from "../task/conclusion.ts";
import { listingOf, wakeTimer } from "../task/gates.ts";
import { referencesOf, standingsOf } from "../task/listings.ts";
import { askedFor, holderOf, isFinal, type Task } from "../task/record.ts";
import { queueIdOf } from "../task/selector.ts";
import { lacks, type Repair, type RepairKind, timer, unchanged } from "./repairs.ts";

export interface Entry extends Listing {
  kind: RepairKind;
  score: number;
  /** What else must hold for the entry to be due. */
  given?: Guard[];
}

export function entriesOf({ record, claim }: Task, { pauses, heldCallers }: ControlView, now: number): Entry[] {
  const { id, capability, createdAt, wait, holds, deadline, traceId } = record;
  const entries: Entry[] = [];
  const listed = (kind: RepairKind, index: string, score = createdAt): void =>
    void entries.push({ kind, index, member: id, score });
  const due = (kind: string, at: number): void => void entries.push({ kind: "timer", ...timer(kind, id), score: at });

  for (const index of [...referencesOf(record), ...standingsOf(record)]) listed("index", index);
  if (isFinal(record.state)) {
    if (!holds) listed("index", keys.archive, now);
    for (const hold of [unsettled, uncalled, unreported]) if (holds?.includes(hold)) due(hold, now);
    return entries;
  }
  listed("index", keys.unfinished(capability));
  for (const member of record.fallbackFrom ? [] : askersOf(record)) {
    entries.push({ kind: "index", index: keys.askers, member, score: now });
  }
  for (const account of accountsOf(record)) listed("index", keys.spenders(accountIdOf(account)));
  if (record.bounded) listed("index", keys.bounded(askedFor(record), record.priority ?? "normal"));
  if (claim) {
    const { instance, places = [] } = holderOf(claim);
    listed("slot", keys.held(instance), claim.stamp);
    entries.push({ kind: "slot", index: keys.holders, member: instance, score: now });
    for (const index of places) listed("place", index, claim.stamp);
  } else if (record.state === "queued") {
    const queueId = queueIdOf(record);
    listed("queue", keys.queue(queueId), record.place);
    entries.push({ kind: "listing", ...listingOf(record, queueId), score: 0 });
  }
  if (record.question?.askedAt) {
    const stamp = record.question.askedAt * 1000 + (record.place % 1000);
    for (const index of [keys.questions, keys.questionsIn(traceId)]) listed("index", index, stamp);
  }
  if (wait?.until !== undefined) due(wakeTimer, wait.until);
  if (wait?.listedIn) listed("index", wait.listedIn);
  if (wait?.listedIn === keys.pausedIn(traceId) && !pauses.of("trace", traceId)) {
    const given: Guard[] = [{ on: "version", key: keys.pauses, version: pauses.version }];
    entries.push({ kind: "timer", ...timer(resumeTimer, traceId), score: now, given });
  }
  const hold = wait?.reason === "held" && nameOf(callingOf(record));
  if (hold && !heldCallers.named(hold)) {
    const given: Guard[] = [{ on: "version", key: keys.heldCallers, version: heldCallers.version }];
    entries.push({ kind: "timer", ...timer(releaseTimer, hold), score: now, given });
  }
  if (wait?.reason === arbitration) {
    const given: Guard[] = [{ on: "version", key: keys.task(arbiterIdOf(id)), version: 0 }];
    entries.push({ kind: "timer", ...timer(arbitration, id), score: now, given });
  }
  // A child's record does not say whether the deadline is its own, or its parent's, who then has the timer.
  if (deadline !== undefined && !record.parentId) due(deadlineTimer, deadline);
  if (record.selector?.declinedBy) due(declineTimer, now);
  return entries;
}

export function restoration(task: Task, { kind, index, member, score, given = [] }: Entry): Repair {
  return {
    kind,
    damage: `${index} lacked ${member}, which task ${task.record.id} (${task.record.state}) needs there`,
    guards: [...unchanged(task), lacks({ index, member }), ...given],
    writes: [{ op: "add", index, member, score }],
  };
}
