import { keys } from "../keys.ts";
import { rules } from "../rules/all.ts";
import type { Aftermath } from "../rules/rule.ts";
import type { Scope } from "../scope.ts";
import { wakeTimer } from "../task/machine.ts";
import type { Committer } from "./committer.ts";
import type { Applied, Ledger } from "./ledger.ts";
import type { Reader } from "./reader.ts";

interface Parts {
  scope: Scope;
  ledger: Ledger;
  reader: Reader;
  committer: Committer;
}

/** Ending thousands of tasks in one call would block the store for every other. */
const page = 256;
const unknownTimerMs = 2000;

export async function fireTaskTimer(parts: Parts, kind: string, id: string): Promise<void> {
  const aftermath = rules.aftermaths.get(kind);
  if (!aftermath && kind !== wakeTimer && !rules.timers.has(kind)) {
    // During an upgrade, it is for a newer replica to fire.
    const score = parts.scope.store.now() + Math.round(Math.random() * unknownTimerMs);
    await parts.committer.commit({
      guards: [],
      writes: [{ op: "add", index: keys.timers, member: `${kind}:${id}`, score }],
    });
    return;
  }
  const applied = aftermath
    ? await settlePage(parts, kind, aftermath, id)
    : await parts.ledger.apply(id, { type: "timer", kind });
  // A change removes its own timer. One that changes nothing is left over, and would be due for ever.
  if (applied && applied.result !== "changed") {
    await parts.committer.commit({
      guards: [],
      writes: [{ op: "remove", index: keys.timers, members: [`${kind}:${id}`] }],
    });
  }
}

/** Gives undefined while pages remain: the timer then stays due, and any replica goes on from there. */
async function settlePage(
  { ledger, reader, committer }: Parts,
  hold: string,
  aftermath: Aftermath,
  id: string,
): Promise<Applied | undefined> {
  const index = aftermath.index(id);
  const [ended, affected] = await Promise.all([reader.task(id), reader.range({ index, limit: page })]);
  if (!ended) return { result: "absent" };
  const members = affected.map(({ member }) => member);
  const event = aftermath.event(ended.record);
  await Promise.all(members.map((member) => ledger.apply(member, event)));
  await committer.commit({ guards: [], writes: [{ op: "remove", index, members }] });
  return members.length < page ? ledger.apply(id, { type: "hold-lifted", hold }, ended) : undefined;
}
