import type { Guard } from "@agent-reach/store";
import type { Chore } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { timerRemoval } from "../../task/change.ts";
import type { Amendment } from "../../task/event.ts";
import { suspectDeadlock } from "../deadlocks/rule.ts";
import { turnTimer } from "./rule.ts";

/** Gives the turn to a key's first task. Tasks only join behind it, so it is first for as long as it is unfinished. */
export const giveTurn: Chore = async ({ reader, ledger, committer }, key) => {
  const index = keys.order(key);
  const [first] = await reader.range({ index, limit: 1 });
  const turn: Amendment = {
    type: "amended",
    amend(change) {
      if (change.record.hasTurn) return false;
      change.record.hasTurn = true;
      change.clearTimer(turnTimer, key);
      // It had its dependencies before, but only now do the tasks behind it lead to them.
      if (change.record.unmet) suspectDeadlock(change);
      return true;
    },
  };
  const applied = first && (await ledger.apply(first.member, turn));
  if (applied?.result === "changed") return;
  if (first && applied?.result === "absent") {
    // It has ended and moved on since it was read, or else its place here is left over, and would block the key.
    await committer.commit({ guards: [], writes: [{ op: "remove", index, members: [first.member] }] });
    return;
  }
  // If the first has ended meanwhile, its timer must stay.
  const unmoved: Guard = first
    ? { on: "member", index, member: first.member, present: true }
    : { on: "size", index, atMost: 0 };
  await committer.commit({ guards: [unmoved], writes: [timerRemoval(turnTimer, key)] });
};
