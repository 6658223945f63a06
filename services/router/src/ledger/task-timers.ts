import type { Chore, ChoreParts } from "../chores.ts";
import { keys } from "../keys.ts";
import { rules } from "../rules/all.ts";
import { timerRemoval } from "../task/change.ts";
import { unsettled } from "../task/conclusion.ts";
import type { TaskEvent } from "../task/event.ts";
import type { Task } from "../task/record.ts";

/** Ending thousands of tasks in one call would block the store for every other. */
const page = 256;

export function fireTaskTimer(kind: string): Chore {
  return (parts, id) => applyAndClear(parts, id, { type: "timer", kind }, kind);
}

/** Lifts a hold, and removes the timer of the same name. */
export function liftHold(parts: ChoreParts, id: string, hold: string, known?: Task): Promise<void> {
  return applyAndClear(parts, id, { type: "hold-lifted", hold }, hold, known);
}

/** Settles a page of a final task's followers. While pages remain the timer stays due, and any replica goes on. */
export const settleFollowers: Chore = async (parts, id) => {
  const { ledger, reader, committer } = parts;
  const index = keys.followers(id);
  const [ended, listed] = await Promise.all([reader.task(id), reader.range({ index, limit: page })]);
  const members = listed.map(({ member }) => member);
  if (ended?.record.holds?.includes(unsettled)) {
    const followers = members.map((member) => {
      const [relation, follower] = member.split(":") as [string, string];
      const aftermath = rules.aftermaths.get(relation);
      if (!aftermath) throw new Error(`task ${id} has a follower of the kind "${relation}", for a newer release`);
      return { follower, aftermath };
    });
    const needsOutput = followers.some(({ aftermath }) => aftermath.needsOutput);
    const output = needsOutput ? await reader.output(ended.record) : undefined;
    await Promise.all(
      followers.map(({ follower, aftermath }) => ledger.applyInTurn(follower, aftermath.event(ended.record, output))),
    );
    await committer.commit({ guards: [], writes: [{ op: "remove", index, members }] });
    if (members.length === page) return;
  }
  await liftHold(parts, id, unsettled, ended);
};

async function applyAndClear(
  parts: ChoreParts,
  id: string,
  event: TaskEvent,
  kind: string,
  known?: Task,
): Promise<void> {
  const { result } = await parts.ledger.apply(id, event, known);
  // A change removes its own timer. One that changes nothing is left over, and would be due for ever.
  if (result !== "changed") await parts.committer.commit({ guards: [], writes: [timerRemoval(kind, id)] });
}
