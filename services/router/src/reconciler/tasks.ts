import { isBuiltIn } from "@agent-reach/protocol";
import type { Listing } from "@agent-reach/store";
import { keys } from "../keys.ts";
import { breakDeadlock } from "../rules/deadlocks/chore.ts";
import type { Amendment } from "../task/event.ts";
import { failure } from "../task/failures.ts";
import { holderOf, isFinal, storedOrderingKey, type Task } from "../task/record.ts";
import { mendTie, tiesOf } from "./followers.ts";
import { entriesOf, restoration } from "./omissions.ts";
import { mendKeys, rejoinOrder } from "./order.ts";
import type { ReconcilerParts } from "./reconciler.ts";
import type { Mender } from "./repairs.ts";
import { findStrays, memberships } from "./strays.ts";

/** An entry to look for, and what to do if it is not there. */
interface Expectation extends Listing {
  mend(): Promise<void>;
}

/** Checks a page of tasks against all that their records call for. */
export async function mendTasks(parts: ReconcilerParts, mender: Mender, ids: string[]): Promise<void> {
  const { reader, ledger } = parts;
  const found = await Promise.all(ids.map((id) => reader.task(id)));
  const tasks = found.filter((task) => task !== undefined);
  const unfinished = tasks.filter(({ record }) => !isFinal(record.state));

  const expected = tasks.flatMap((task) => expectationsOf(parts, mender, task));
  const { scores } = await reader.read({ scores: expected });
  await Promise.all(expected.filter((_, at) => scores[at] === undefined).map(({ mend }) => mend()));

  const gone = ids.filter((_, at) => !found[at]).map((id) => ({ id, of: memberships.tasks() }));
  await mender.mend(await findStrays(reader, gone));
  await mendKeys(reader, mender, [...new Set(unfinished.flatMap(({ record }) => storedOrderingKey(record) ?? []))]);
  for (const task of unfinished.filter(runsUnclaimed)) {
    const { result } = await ledger.apply(task.record.id, restart, task);
    if (result === "changed") mender.note({ kind: "claim", damage: `task ${task.record.id} ran with no claim` });
  }
  await noteUnregistered(parts, unfinished);
  // A lowered limit can close a cycle with no new wait, and such a cycle has a suspended holder of a place.
  const holders = unfinished.filter(({ record, claim }) => record.awaiting && claim && holderOf(claim).places?.length);
  for (const task of new Map(holders.map((holder) => [holder.record.capability, holder])).values()) {
    await breakDeadlock(parts, task);
  }
}

function expectationsOf(parts: ReconcilerParts, mender: Mender, task: Task): Expectation[] {
  const { id, state } = task.record;
  const key = storedOrderingKey(task.record);
  const entries = entriesOf(task, parts.controls.current, parts.scope.store.now());
  const expected: Expectation[] = [
    ...entries.map((entry) => ({ ...entry, mend: () => mender.mend([restoration(task, entry)]) })),
    ...tiesOf(task.record).map((tie) => ({ ...tie, mend: () => mendTie(parts, mender, task, tie) })),
  ];
  if (key !== undefined && !isFinal(state)) {
    const mend = async (): Promise<void> => mender.mend([await rejoinOrder(parts.reader, task, key)]);
    expected.push({ index: keys.order(key), member: id, mend });
  }
  return expected;
}

function runsUnclaimed({ record, claim }: Pick<Task, "record" | "claim">): boolean {
  return !claim && (record.state === "running" || record.state === "suspended");
}

/** With no claim, its handler's result would be refused. */
const restart: Amendment = {
  type: "amended",
  amend(change) {
    if (!runsUnclaimed(change)) return false;
    change.record.clock = undefined;
    change.record.awaiting = undefined;
    if (!change.record.delivery) return true;
    const message = "its attempt was lost from the store, so its effects may or may not have happened";
    return { state: "failed", error: failure("OUTCOME_UNKNOWN", message, false) };
  },
};

/** Tasks outlive a capability that is forgotten, and a fallback need not be registered. Nothing else leads to their queues. */
async function noteUnregistered({ roster, committer }: ReconcilerParts, tasks: Task[]): Promise<void> {
  const names = new Set(
    tasks.map(({ record }) => record.capability).filter((name) => !isBuiltIn(name) && !roster.current.knows(name)),
  );
  if (names.size === 0) return;
  const writes = [...names].map((member) => ({ op: "add", index: keys.unregistered, member, score: 0 }) as const);
  await committer.commit({ guards: [], writes });
}
