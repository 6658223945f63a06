import { demandIn, type Principal } from "@agent-reach/protocol";
import type { Transaction } from "@agent-reach/store";
import { keys } from "../../keys.ts";
import type { Space } from "../../space.ts";
import { releaseTimer } from "./chore.ts";
import { nameOf, type Surge } from "./held-callers.ts";
import { release } from "./learning.ts";
import { parseRate, rateReplacement, together } from "./stored.ts";

/** Gives the surges that it ended. Each hold goes in the commit that has its caller trusted, so that it does not return. */
export async function releaseCaller(
  space: Space,
  principal: Principal,
  caller: string,
  only: string | undefined,
): Promise<Surge[]> {
  const { heldCallers } = await space.controls.refresh();
  const held = heldCallers.all.filter((surge) => surge.caller === caller).map(({ capability }) => capability);
  const capabilities = only === undefined ? held : [only];
  for (const capability of capabilities) demandIn(principal, "admin", "tasks", capability);
  const ended: Surge[] = [];
  for (const capability of capabilities) {
    const surge = await endSurge(space, nameOf({ caller, capability }));
    if (surge) ended.push(surge);
  }
  return ended;
}

async function endSurge(
  { scope, controls, reader, committer, timers }: Space,
  name: string,
): Promise<Surge | undefined> {
  const { rateWindowMs } = scope.limits;
  for (;;) {
    const [{ heldCallers }, stored] = await Promise.all([controls.refresh(), reader.record(keys.rate(name))]);
    const [hold, rate] = [heldCallers.named(name), parseRate(stored, rateWindowMs)];
    if (!hold && !rate?.surge) return undefined;
    const now = scope.store.now();
    const changes: Transaction[] = [
      heldCallers.replacement(heldCallers.all.filter((surge) => surge !== hold)),
      { guards: [], writes: [{ op: "add", index: keys.timers, member: `${releaseTimer}:${name}`, score: now }] },
    ];
    if (rate) {
      const profile = release(rate.profile, now / rateWindowMs);
      changes.push(rateReplacement(name, stored, { windowMs: rateWindowMs, profile }));
    }
    if (!(await committer.commit(together(changes))).applied) continue;
    controls.announce();
    timers.expect(now);
    return hold ?? rate?.surge;
  }
}
