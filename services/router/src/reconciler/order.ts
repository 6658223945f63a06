// An ordering key moves only if its first member is an unfinished task that has the turn, or is about to be given it.
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import { turnTimer } from "../rules/ordering/rule.ts";
import type { Task } from "../task/record.ts";
import { restoration } from "./omissions.ts";
import { has, type Mender, type Repair, timer } from "./repairs.ts";
import { findStrays, memberships } from "./strays.ts";

const maxFirsts = 5;

/** For an unfinished task that its key's index lacks. It goes where its submit put it, but never ahead of the turn. */
export async function rejoinOrder(reader: Reader, task: Task, key: string): Promise<Repair> {
  const { id, hasTurn, place } = task.record;
  const index = keys.order(key);
  const [first] = await reader.range({ index, limit: 1 });
  const behind = first && (await reader.task(first.member))?.record.hasTurn ? first.score + 1 : 0;
  return restoration(task, { kind: "order", index, member: id, score: hasTurn ? 0 : Math.max(place, behind) });
}

export async function mendKeys(reader: Reader, mender: Mender, orderingKeys: string[]): Promise<void> {
  const firstsOf = (key: string, limit: number): Promise<string[]> =>
    reader.range({ index: keys.order(key), limit }).then((firsts) => firsts.map(({ member }) => member));
  const entries = await Promise.all(
    orderingKeys.map(async (key) => (await firstsOf(key, maxFirsts)).map((id) => ({ id, of: memberships.order(key) }))),
  );
  await mender.mend(await findStrays(reader, entries.flat()));

  async function missingTurn(key: string): Promise<Repair | undefined> {
    const [id] = await firstsOf(key, 1);
    const first = id === undefined ? undefined : await reader.task(id);
    if (!first || first.record.hasTurn) return undefined;
    // Tasks only join behind it, so it is still the first for as long as it is there.
    const given = [has({ index: keys.order(key), member: first.record.id })];
    return restoration(first, { kind: "order", ...timer(turnTimer, key), score: 0, given });
  }
  await mender.mend(await Promise.all(orderingKeys.map(missingTurn)));
}
