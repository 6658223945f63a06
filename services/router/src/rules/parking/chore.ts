import type { Chore } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { timerRemoval } from "../../task/change.ts";
import { parked, parkTimer } from "./rule.ts";

/** Has a parked task follow those that it waits for, or wakes it if one has ended already. */
export const park: Chore = async ({ reader, ledger, committer }, id) => {
  const task = await reader.task(id);
  const ids = task?.record.parkedOn;
  if (!task || !ids || task.record.endedAt !== undefined) {
    const unchanged = task ? [{ on: "version", key: keys.task(id), version: task.version } as const] : [];
    await committer.commit({ guards: unchanged, writes: [timerRemoval(parkTimer, id)] });
    return;
  }
  const awaited = await Promise.all(ids.map((other) => reader.task(other)));
  await ledger.apply(
    id,
    {
      type: "amended",
      amend(change) {
        // Another parking needs other reads, and its timer is still there.
        if (change.record.attempts.length !== task.record.attempts.length) return false;
        change.clearTimer(parkTimer);
        const allUnfinished = awaited.every(
          (other) => other && change.contains(keys.unfinished(other.record.capability), other.record.id, true),
        );
        if (allUnfinished) for (const other of ids) change.follow(other, parked);
        else change.record.parkedOn = undefined;
        return true;
      },
    },
    task,
  );
};
