// An account in the store: one index, with a member for what is spent of each measure. Tasks only ever add to those,
// blindly, so no charge can make another's commit fail. A tree's limits never change, and travel in its tasks'
// records. A batch's can, and so are members too.
import { type Budget, type BudgetMeasure, budgetMeasures, costUnits, isBuiltIn } from "@agent-reach/protocol";
import type { Write } from "@agent-reach/store";
import { keys } from "../../keys.ts";
import type { Account } from "../../task/heritage.ts";
import type { TaskRecord } from "../../task/record.ts";

/** Its subject is the id of an account from which nothing may be spending any more. */
export const accountTimer = "account";

const none: readonly Account[] = [];

export function accountIdOf({ of, name }: Account): string {
  return `${of}:${encodeURIComponent(name)}`;
}

export function batchOf(accountId: string): string | undefined {
  return accountId.startsWith("batch:") ? decodeURIComponent(accountId.slice("batch:".length)) : undefined;
}

export function indexOf(account: Account): string {
  return keys.account(accountIdOf(account));
}

/** Steps, sleeps and questions inherit budgets as any child does, but spend nothing and are never refused. */
export function accountsOf({ budgets, capability }: TaskRecord): readonly Account[] {
  return budgets && !isBuiltIn(capability) ? budgets : none;
}

export function limitMember(measure: BudgetMeasure): string {
  return `limit:${measure}`;
}

export function toScore(measure: BudgetMeasure, amount: number): number {
  return Math.min(Math.round(measure === "cost" ? amount * costUnits : amount), Number.MAX_SAFE_INTEGER);
}

export function fromScore(measure: BudgetMeasure, score: number): number {
  return measure === "cost" ? score / costUnits : score;
}

export function batchLimitWrites(name: string, budget: Budget): Write[] {
  const index = indexOf({ of: "batch", name });
  return budgetMeasures.flatMap((measure): Write[] => {
    const limit = budget[measure];
    return limit === undefined
      ? []
      : [{ op: "add", index, member: limitMember(measure), score: toScore(measure, limit) }];
  });
}
