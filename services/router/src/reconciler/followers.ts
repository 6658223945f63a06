// A task that waits for another's ending, and is not among its followers, would never hear of it.
import { hasReason } from "@agent-reach/protocol";
import type { Listing } from "@agent-reach/store";
import type { Lookup } from "../history/lookup.ts";
import { keys } from "../keys.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Reader } from "../ledger/reader.ts";
import { rules } from "../rules/all.ts";
import { sharer } from "../rules/cache/rule.ts";
import { child, parentHold } from "../rules/children/rule.ts";
import { dependent } from "../rules/dependencies/rule.ts";
import { arbitration } from "../rules/loops/arbiter.ts";
import { parked, parkTimer } from "../rules/parking/rule.ts";
import { isFinal, maxNamedTasks, type Task, type TaskRecord } from "../task/record.ts";
import { restoration } from "./omissions.ts";
import { lacks, type Mender, timer } from "./repairs.ts";

export interface Tie extends Listing {
  leader: string;
  relation: string;
}

/** Of many, the first few: one that is broken stays, and so comes to be among them. */
export function tiesOf({ id, state, parentId, holds, unmet, wait, parkedOn }: TaskRecord): Tie[] {
  const to = (relation: string, leaders: readonly string[] = []): Tie[] =>
    leaders
      .slice(0, maxNamedTasks)
      .map((leader) => ({ leader, relation, index: keys.followers(leader), member: `${relation}:${id}` }));
  const ofParent = parentId && holds?.includes(parentHold) ? to(child, [parentId]) : [];
  if (isFinal(state)) return ofParent;
  const shared = wait?.reason === "shared_run" ? wait.taskIds : [];
  const arbiter = to(arbitration, wait?.reason === arbitration ? wait.taskIds : []);
  return [...ofParent, ...to(dependent, unmet), ...to(sharer, shared), ...to(parked, parkedOn), ...arbiter];
}

export async function mendTie(
  { ledger, lookup, reader }: { ledger: Ledger; lookup: Lookup; reader: Reader },
  mender: Mender,
  task: Task,
  tie: Tie,
): Promise<void> {
  const { id, createdAt } = task.record;
  const { index, member, relation } = tie;
  // The timer's chore makes a parked task's ties, so until it has run there are none.
  if (relation === parked) {
    const given = [lacks({ index, member })];
    return mender.mend([restoration(task, { kind: "follower", ...timer(parkTimer, id), score: 0, given })]);
  }
  const leader = await reader.task(tie.leader);
  if (leader && !isFinal(leader.record.state)) {
    const given = [{ on: "version", key: keys.task(tie.leader), version: leader.version } as const];
    return mender.mend([restoration(task, { kind: "follower", index, member, score: createdAt, given })]);
  }
  // A follower is removed only once it has had the event, so a healthy one has changed since it was read.
  if ((await reader.task(id))?.version !== task.version) return;
  const ended = await lookup.find(tie.leader, { output: true }).catch((error) => {
    if (!hasReason(error, "NOT_FOUND")) throw error;
    return { task: { record: vanished(task.record, tie.leader) }, output: undefined };
  });
  const event = rules.aftermaths.get(relation)?.event(ended.task.record, ended.output);
  if (event && (await ledger.apply(id, event, task)).result === "changed") {
    mender.note({ kind: "follower", damage: `task ${id} had not heard that task ${tie.leader} ended` });
  }
}

/** Stands for a task that is neither in the store nor in history. */
function vanished(like: TaskRecord, id: string): TaskRecord {
  const error = { reason: "NOT_FOUND", message: `task ${id} was lost from the store`, retryable: false, taskId: id };
  return { ...like, id, state: "failed", error, attempts: [], deadline: undefined };
}
