import type { Guard } from "@agent-reach/store";
import type { Chore, ChoreParts } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { timerRemoval } from "../../task/change.ts";
import { accountIdOf } from "../budgets/account.ts";
import { batchTimer, keptMs } from "./rule.ts";
import { itemStates, parseLastEnding } from "./stored.ts";

const page = 1000;

/** Clears a page of a batch whose time is up. While pages remain the timer stays due, and any replica goes on. */
export const expireBatch: Chore = async (parts, name) => {
  if (await clearPage(parts, name)) return;
  const { reader, committer, scope } = parts;
  const key = keys.batchEnding(name);
  const unfinished = keys.batchState(name, "unfinished");
  const { records, sizes } = await reader.read({ records: [key], sizes: [unfinished] });
  const [ending] = records;
  const unchanged: Guard[] = [{ on: "version", key, version: ending?.version ?? 0 }, clearing(name, false)];
  if (!ending || sizes[0]) {
    // The next task that ends sets it again.
    await committer.commit({ guards: unchanged, writes: [timerRemoval(batchTimer, name)] });
    return;
  }
  const expiresAt = parseLastEnding(name, ending.value).at + keptMs(scope.limits);
  if (expiresAt <= scope.store.now()) await beginClearing(parts, name, unchanged);
  else {
    const member = `${batchTimer}:${name}`;
    await committer.commit({
      guards: unchanged,
      writes: [{ op: "add", index: keys.timers, member, score: expiresAt }],
    });
  }
};

/** Makes the batch unknown at once, and closed to tasks until its items are gone. False if one of them is unfinished. */
export async function beginClearing({ committer, scope }: ChoreParts, name: string, guards: Guard[]): Promise<boolean> {
  const now = scope.store.now();
  const { applied } = await committer.commit({
    guards: [...guards, { on: "size", index: keys.batchState(name, "unfinished"), atMost: 0 }],
    writes: [
      { op: "add", index: keys.clearedBatches, member: name, score: now },
      { op: "add", index: keys.timers, member: `${batchTimer}:${name}`, score: now },
      { op: "remove", index: keys.batches, members: [name] },
      { op: "delete", keys: [keys.batchEnding(name), ...itemStates.map((state) => keys.batchState(name, state))] },
      { op: "delete", keys: [keys.batchMarks(name), keys.account(accountIdOf({ of: "batch", name }))] },
    ],
  });
  return applied;
}

/** False if the batch is not being cleared, or no longer. */
export async function clearPage({ reader, committer }: ChoreParts, name: string): Promise<boolean> {
  const index = keys.batchItems(name);
  const { scores, ranges } = await reader.read({
    scores: [{ index: keys.clearedBatches, member: name }],
    ranges: [{ index, limit: page }],
  });
  if (scores[0] === undefined) return false;
  const members = ranges.flat().map(({ member }) => member);
  await Promise.all([
    committer.commit({
      guards: [clearing(name, true)],
      writes: [
        { op: "delete", keys: members.map((key) => keys.batchItem(name, key)) },
        { op: "remove", index, members },
      ],
    }),
    committer.commit({
      guards: [clearing(name, true), { on: "size", index, atMost: 0 }],
      writes: [{ op: "remove", index: keys.clearedBatches, members: [name] }, timerRemoval(batchTimer, name)],
    }),
  ]);
  return true;
}

function clearing(name: string, present: boolean): Guard {
  return { on: "member", index: keys.clearedBatches, member: name, present };
}
