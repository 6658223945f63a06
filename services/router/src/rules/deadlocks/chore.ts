import type { Write } from "@agent-reach/store";
import type { Chore } from "../../chores.ts";
import type { RosterFollower } from "../../fleet/roster-follower.ts";
import { keys } from "../../keys.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import type { Reader } from "../../ledger/reader.ts";
import { timer, unchanged } from "../../reconciler/repairs.ts";
import { timerRemoval } from "../../task/change.ts";
import type { Task } from "../../task/record.ts";
import { type Places, placesUnder, waitingHolder } from "./links.ts";
import { deadlockTimer, placesTimer } from "./rule.ts";
import { findKnot, type Knot } from "./search.ts";
import { deadlockError, victimOf } from "./verdict.ts";

interface Parts {
  reader: Reader;
  ledger: Ledger;
  roster: RosterFollower;
}

/** Looks from one task, as far as any concurrency limit. Each of its holders would otherwise read all the others. */
export const checkForDeadlock: Chore = async ({ reader, ledger, roster, committer, scope }, id) => {
  const [task, { policies }] = await Promise.all([reader.task(id), roster.view()]);
  const limited = new Set<string>();
  const noteLimit: Places = async (capability) => {
    if (policies.of(capability)?.concurrency !== undefined) limited.add(capability);
    return [];
  };
  const knot = task && (await findKnot(reader, noteLimit, task));
  // The timer stays, since the task may be in another knot, or this one may have moved.
  if (knot) return failOneOf(ledger, knot);
  // A later wait would have set the timer again. A claim begins no wait, so it need not be guarded.
  const guards = task ? [{ on: "version", key: keys.task(id), version: task.version } as const] : [];
  const looks = [...limited].map((of): Write => ({ op: "add", ...timer(placesTimer, of), score: scope.store.now() }));
  await committer.commit({ guards, writes: [timerRemoval(deadlockTimer, id), ...looks] });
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

/** Looks from one task, through limits too, and gives whether it found a knot. */
export async function breakDeadlock({ reader, ledger, roster }: Parts, task: Task): Promise<boolean> {
  const view = await roster.view();
  const knot = await findKnot(reader, placesUnder(reader, view), task);
  if (!knot) return false;
  // No guard covers a policy, and this replica may not have heard that a limit was raised.
  await roster.tryRefresh();
  if (roster.current.policies === view.policies) await failOneOf(ledger, knot);
  return true;
}

/** Does nothing if any of the knot has changed. Another replica that has found it meets the same guards. */
async function failOneOf(ledger: Ledger, knot: Knot): Promise<void> {
  const victim = victimOf(knot);
  const guards = [
    ...[...knot.graph.keys()].flatMap((member) => unchanged(knot.tasks.get(member) as Task)),
    ...[...new Set([...knot.graph.values()].flat())].flatMap((link) => link.guards ?? []),
  ];
  const { id } = victim.record;
  await ledger.apply(id, { type: "terminated", state: "failed", error: deadlockError(knot, id) }, victim, ...guards);
}
