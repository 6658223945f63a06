// Which accounts a new task spends from, besides those that it inherits.
import { type Budget, budgetMeasures, checkedBudget, isBuiltIn } from "@agent-reach/protocol";
import type { Change } from "../../task/change.ts";
import type { Account } from "../../task/heritage.ts";
import type { Submission } from "../rule.ts";
import { batchLimitWrites, indexOf } from "./account.ts";

/** A task that is run again gets the same limits, and an account of its own with nothing spent. */
export function openOwnAccount(change: Change, { budget, retryOf }: Submission): void {
  const { record, policy } = change;
  const asked = budget ?? retryOf?.budgets?.find(({ of, name }) => of === "task" && name === retryOf.id);
  const [defaults, enforced] = [policy?.defaults.budget, policy?.enforced.budget];
  if (!(asked || defaults || enforced) || isBuiltIn(record.capability)) return;
  const account: Account = { of: "task", name: record.id };
  for (const measure of budgetMeasures) {
    // A caller may always ask for less than a policy enforces.
    const limits = [asked?.[measure] ?? defaults?.[measure], enforced?.[measure]].filter((one) => one !== undefined);
    if (limits.length > 0) account[measure] = Math.min(...limits);
  }
  if (budgetMeasures.some((measure) => measure in account)) record.budgets = [...(record.budgets ?? []), account];
}

/** Gives the limits that this item sets for its batch, which the store will have only after the commit. */
export function joinBatchAccount(change: Change, { batch, retryOf }: Submission): Budget | undefined {
  const { record } = change;
  if (!record.batch) return undefined;
  const { name } = record.batch;
  const account: Account = { of: "batch", name };
  const isIt = (other: Account): boolean => other.of === "batch" && other.name === name;
  const set = checkedBudget("the batch's budget", batch?.budget);
  if (set) change.writes.push(...batchLimitWrites(name, set));
  if (record.budgets?.some(isIt)) return set;
  if (set || change.reaches(indexOf(account), 1, retryOf?.budgets?.some(isIt))) {
    record.budgets = [...(record.budgets ?? []), account];
  }
  return set;
}
