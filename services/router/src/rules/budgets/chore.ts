import type { Guard, Write } from "@agent-reach/store";
import type { Chore } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { timerRemoval } from "../../task/change.ts";
import { accountTimer, batchOf } from "./account.ts";

/** Removes an account whose time is up. One that is still in use loses only its timer, which the next ending sets again. */
export const closeAccount: Chore = async ({ committer, scope }, id) => {
  const due: Guard = { on: "score", index: keys.timers, member: `${accountTimer}:${id}`, below: scope.store.now() + 1 };
  const set: Guard = { on: "member", index: keys.timers, member: due.member, present: true };
  const unused: Guard[] = [{ on: "size", index: keys.spenders(id), atMost: 0 }];
  const used: Guard[] = [{ on: "size", index: keys.spenders(id), atLeast: 1 }];
  const batch = batchOf(id);
  // A batch's account goes with the batch. This is for what its heirs have spent since then.
  if (batch !== undefined) {
    unused.push({ on: "member", index: keys.batches, member: batch, present: false });
    used.push({ on: "member", index: keys.batches, member: batch, present: true });
  }
  const done = timerRemoval(accountTimer, id);
  const removal: Write = { op: "delete", keys: [keys.account(id)] };
  await Promise.all([
    committer.commit({ guards: [set, due, ...unused], writes: [removal, done] }),
    ...used.map((reason) => committer.commit({ guards: [due, reason], writes: [done] })),
  ]);
};
