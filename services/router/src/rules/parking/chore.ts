import type { Chore, ChoreParts } from "../../chores.ts";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import { timerRemoval } from "../../task/change.ts";
import type { TaskRecord } from "../../task/record.ts";
import { suspectDeadlock } from "../deadlocks/rule.ts";
import { attemptsEnded } from "./folding.ts";
import { type Overflow, overflowFormat, parked, parkTimer, unpark } from "./rule.ts";

/** Following thousands of tasks in one call would block the store for every other. */
const page = 256;

/** Has a parked task follow those that it waits for, or wakes it if one has ended already. */
export const park: Chore = async (parts, id) => {
  const { reader, ledger, committer } = parts;
  const task = await reader.task(id);
  if (!task?.record.parkedOn) {
    const unchanged = task ? [{ on: "version", key: keys.task(id), version: task.version } as const] : [];
    await committer.commit({ guards: unchanged, writes: [timerRemoval(parkTimer, id)] });
    return;
  }
  const followsAll = await followAll(parts, task.record);
  await ledger.apply(
    id,
    {
      type: "amended",
      amend(change) {
        // Another parking needs other reads, and its timer is still there.
        if (!change.record.parkedOn || attemptsEnded(change.record) !== attemptsEnded(task.record)) return false;
        change.clearTimer(parkTimer);
        if (followsAll) suspectDeadlock(change);
        else unpark(change);
        return true;
      },
    },
    task,
  );
};

/** Gives false as soon as one of them turns out to have ended. */
async function followAll({ reader, committer }: ChoreParts, record: TaskRecord): Promise<boolean> {
  const ids = [...(record.parkedOn ?? [])];
  if (record.parkedOnMore) {
    const stored = await reader.record(keys.parkedOn(record.id));
    if (!stored) return false;
    const overflow = JSON.parse(stored.value) as Overflow;
    checkFormat(`what task ${record.id} is parked on`, overflow.v, overflowFormat);
    ids.push(...overflow.ids);
  }
  const follower = { member: `${parked}:${record.id}`, score: record.createdAt };
  for (let from = 0; from < ids.length; from += page) {
    const tasks = await Promise.all(ids.slice(from, from + page).map((id) => reader.task(id)));
    const awaited = tasks.flatMap((task) => task?.record ?? []);
    if (awaited.length < tasks.length) return false;
    const { applied } = await committer.commit({
      guards: awaited.map(({ id, capability }) => ({
        on: "member",
        index: keys.unfinished(capability),
        member: id,
        present: true,
      })),
      writes: awaited.map(({ id }) => ({ op: "add", index: keys.followers(id), ...follower })),
    });
    if (!applied) return false;
  }
  return true;
}
