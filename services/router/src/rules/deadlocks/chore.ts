import type { Chore } from "../../chores.ts";
import type { RosterFollower } from "../../fleet/roster-follower.ts";
import { keys } from "../../keys.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import type { Reader } from "../../ledger/reader.ts";
import { unchanged } from "../../reconciler/repairs.ts";
import { timerRemoval } from "../../task/change.ts";
import type { Task } from "../../task/record.ts";
import { waitingHolder } from "./links.ts";
import { deadlockTimer, placesTimer } from "./rule.ts";
import { findKnot } from "./search.ts";
import { deadlockError, victimOf } from "./verdict.ts";

interface Parts {
  reader: Reader;
  ledger: Ledger;
  roster: RosterFollower;
}

/** The timer stays for as long as a knot is found, since the task may be in another, or this one may have moved. */
export const checkForDeadlock: Chore = async (parts, id) => {
  const task = await parts.reader.task(id);
  if (task && (await breakDeadlock(parts, task))) return;
  // A later wait would have set the timer again. A claim begins no wait, so it need not be guarded.
  const guards = task ? [{ on: "version", key: keys.task(id), version: task.version } as const] : [];
  await parts.committer.commit({ guards, writes: [timerRemoval(deadlockTimer, id)] });
};

/** A queued task is stuck only if every holder of a place is, so any one of those leads to its knot. */
export const checkPlaces: Chore = async (parts, capability) => {
  const { reader, committer } = parts;
  // First, since no guard would notice that it was set again. A look that is cut short is made up by the reconciler.
  await committer.commit({ guards: [], writes: [timerRemoval(placesTimer, capability)] });
  for (let found = true; found; ) {
    const holder = await waitingHolder(reader, capability);
    found = holder !== undefined && (await breakDeadlock(parts, holder));
  }
};

/** Fails one task of the knot that holds this one, unless any of it has changed. Gives whether it found one. */
export async function breakDeadlock({ reader, ledger, roster }: Parts, task: Task): Promise<boolean> {
  const view = await roster.view();
  const knot = await findKnot(reader, view, task);
  if (!knot) return false;
  const links = new Set([...knot.graph.values()].flat());
  // No guard covers a policy, and this replica may not have heard that a limit was raised.
  const limited = [...links].some(({ kind }) => kind === "concurrency_limit");
  if (limited) await roster.tryRefresh();
  if (limited && roster.current.policies !== view.policies) return true;
  const victim = victimOf(knot);
  const guards = [
    ...[...knot.graph.keys()].flatMap((member) => unchanged(knot.tasks.get(member) as Task)),
    ...[...links].flatMap((link) => link.guards ?? []),
  ];
  const { id } = victim.record;
  // Another replica that has found the same knot meets these too, so only one task is failed.
  await ledger.apply(id, { type: "terminated", state: "failed", error: deadlockError(knot, id) }, victim, ...guards);
  return true;
}
