import { type Budget, type BudgetMeasure, budgetOf, budgetWants } from "@agent-reach/protocol";
import type * as wire from "@agent-reach/protocol/task";
import { checkOptions, mistyped, type Rule, type Rules, record } from "./options.ts";

/** A budget, and how much of it is gone. */
export interface BudgetStatus {
  /** Whose it is: that of the tree under the task whose id is `name`, or of the batch of that name. */
  of: "task" | "batch";
  name: string;
  limit: Budget;
  /** Absent from a day after the last task that spent from a tree's budget has ended. */
  spent?: { tokens: number; cost: number; tasks: number } | undefined;
}

function amount(measure: BudgetMeasure): Rule {
  return (what, value) => {
    const wanted = budgetWants(measure, value);
    if (wanted) throw mistyped(what, value, wanted);
  };
}

const budgetRules: Rules<Budget> = { tokens: amount("tokens"), cost: amount("cost"), tasks: amount("tasks") };

export const budget: Rule = (what, value) => {
  record(what, value);
  checkOptions("a budget", value as Budget, budgetRules);
};

export function toBudgetStatus({ owner, limit, spent }: wire.BudgetStatus): BudgetStatus {
  return {
    of: owner.case === "batch" ? "batch" : "task",
    name: owner.value ?? "",
    limit: budgetOf(limit ?? {}),
    spent: spent && (budgetOf(spent) as BudgetStatus["spent"]),
  };
}
