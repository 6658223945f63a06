import type { ScriptCall } from "./redis-layout.ts";
import { Plan } from "./redis-plan.ts";
import type { CommitResult, Take, Transaction } from "./store.ts";

export function encodeCommit(
  prefix: string,
  receiptKey: string,
  voidAfter: number,
  transactions: readonly Transaction[],
): ScriptCall {
  const plan = new Plan(prefix, receiptKey);
  for (const transaction of transactions) plan.append(transaction);
  const { keys, hasOptional, groups, owners, values } = plan;
  const fixed = [`${voidAfter}`, hasOptional ? "1" : "0", JSON.stringify(groups), JSON.stringify(owners)];
  return { keys, args: fixed.concat(values) };
}

/** The stamps are consecutive, and `popped` has ids and their scores in turn. */
type Taking = [left: number, stopped: false | [meter: number, until: string], firstStamp?: string, popped?: string[]];
/** A number is the guard that failed. The one after the last stands for want of memory. */
type Outcome = [transaction: number, outcome: number | Taking];

const applied: CommitResult = Object.freeze({ applied: true });

export function decodeCommit(receipt: string, transactions: readonly Transaction[]): CommitResult[] {
  const [at, ...outcomes] = JSON.parse(receipt) as [string, ...Outcome[]];
  const results = new Array<CommitResult>(transactions.length).fill(applied);
  for (const [transaction, outcome] of outcomes) {
    if (typeof outcome === "number") {
      const full = outcome === transactions[transaction]?.guards.length;
      results[transaction] = full ? { applied: false, guard: -1, full: true } : { applied: false, guard: outcome };
      continue;
    }
    const [left, stopped, firstStamp, popped = []] = outcome;
    const first = Number(firstStamp);
    const taken = [];
    for (let i = 0; i < popped.length; i += 2) {
      taken.push({ id: popped[i] as string, score: Number(popped[i + 1]), stamp: first + i / 2 });
    }
    const take: Take = { taken, at: Number(at), left };
    if (stopped) take.stopped = { meter: stopped[0], until: Number(stopped[1]) };
    results[transaction] = { applied: true, take };
  }
  return results;
}
