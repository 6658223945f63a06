import {
  type Budget,
  type BudgetMeasure,
  budgetMeasures,
  type FailureData,
  fromFailure,
  quote,
  shellWord,
} from "@agent-reach/protocol";
import { keys } from "../../keys.ts";
import type { Change } from "../../task/change.ts";
import type { Excess } from "../../task/facts.ts";
import { failure } from "../../task/failures.ts";
import type { Account } from "../../task/heritage.ts";
import { type TaskRecord, wasParked } from "../../task/record.ts";
import type { Rule } from "../rule.ts";
import { accountIdOf, accountsOf, accountTimer, fromScore, indexOf, limitMember, toScore } from "./account.ts";
import { joinBatchAccount, openOwnAccount } from "./opening.ts";

/** A task is counted when it is admitted, so only these can stop it later. */
const usageMeasures = ["tokens", "cost"] as const;

/** Once any budget above a task is spent, the task does not start. What has started goes on, and is still charged. */
export const budgets: Rule = {
  admit(change, submission) {
    const { record } = change;
    const set = joinBatchAccount(change, submission);
    openOwnAccount(change, submission);
    if (!record.budgets || change.foregone) return;
    const error = findSpent(change, budgetMeasures, set);
    // The task that is run again keeps its place in its batch, and its own error.
    if (error && submission.retryOf) throw fromFailure(error);
    if (error) change.foregone = { state: "failed", error };
    else {
      for (const account of accountsOf(record)) change.listIn(keys.spenders(accountIdOf(account)));
      charge(change, "tasks", 1);
    }
  },

  gate(change) {
    const error = change.isNew ? undefined : barsStart(change);
    if (!error) return undefined;
    return { state: "failed", error: { ...error, cause: change.record.attempts.at(-1)?.error } };
  },

  gateClaim: (change) => !barsStart(change),

  settleUsage(change, used) {
    for (const measure of usageMeasures) charge(change, measure, used[measure]);
  },

  settleTask(change) {
    const { now, limits } = change.world;
    for (const account of accountsOf(change.record)) {
      const id = accountIdOf(account);
      change.unlistFrom(keys.spenders(id));
      // A notice that it published can start a task for as long as the notice is kept.
      change.setTimer(accountTimer, now + Math.max(limits.budgetRetentionMs, limits.eventRetentionMs), id);
    }
  },
};

function charge({ record, writes }: Change, measure: BudgetMeasure, amount: number): void {
  const by = toScore(measure, amount);
  if (by <= 0) return;
  for (const account of accountsOf(record))
    writes.push({ op: "increment", index: indexOf(account), member: measure, by });
}

function barsStart(change: Change): FailureData | undefined {
  return change.record.budgets && !wasParked(change.record) ? findSpent(change, usageMeasures) : undefined;
}

/** `set` has the limits that this very change gives the task's batch. */
function findSpent(change: Change, measures: readonly BudgetMeasure[], set?: Budget): FailureData | undefined {
  const { record } = change;
  for (const account of accountsOf(record)) {
    const ofBatch = account.of === "batch";
    // Nothing is spent of its own budget before it has run.
    if (!ofBatch && account.name === record.id && record.attempts.length === 0) continue;
    const known = !ofBatch ? account : account.name === record.batch?.name ? set : undefined;
    for (const measure of measures) {
      const limit = known?.[measure];
      if (limit === undefined && !ofBatch) continue;
      const bound = limit === undefined ? { member: limitMember(measure) } : toScore(measure, limit);
      const excess = change.excess(indexOf(account), measure, bound);
      if (excess) return failure("BUDGET_EXCEEDED", describeExcess(record, account, measure, excess), false);
    }
  }
  return undefined;
}

function describeExcess(record: TaskRecord, { of, name }: Account, measure: BudgetMeasure, excess: Excess): string {
  const amounts = `${fromScore(measure, excess.score)} of ${fromScore(measure, excess.bound)}`;
  const spent = measure === "cost" ? `cost ${amounts}` : `${amounts} ${measure}`;
  if (of === "batch") {
    const raise = `reach batch budget ${shellWord(name)} --${measure} N`;
    return `the budget of the batch ${quote(name)} is spent (${spent}); raise it with "${raise}", then retry the batch`;
  }
  const capability = name === record.id ? record.capability : record.chain?.find(({ id }) => id === name)?.capability;
  const owner = `task ${name}${capability === undefined ? "" : ` (${quote(capability)})`}`;
  return `the budget of ${owner} is spent (${spent}); see "reach trace ${name}", and retry that task or submit it with more`;
}
