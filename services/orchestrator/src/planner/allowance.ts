import type { TaskInfo } from "@agent-reach/sdk";
import { planFailure } from "./failures.ts";

/**
 * What is left of the tightest of a task's budgets. The router stops only new tasks, and a model call is none, so this
 * throws once any is spent.
 */
export function allowanceOf({ budgets = [] }: TaskInfo): { tokens?: number; tasks?: number } {
  const left: { tokens?: number; cost?: number; tasks?: number } = {};
  for (const { of, name, limit, spent } of budgets) {
    for (const measure of ["tokens", "cost", "tasks"] as const) {
      const [most, used = 0] = [limit[measure], spent?.[measure]];
      if (most === undefined) continue;
      left[measure] = Math.min(left[measure] ?? most, most - used);
      if (used < most) continue;
      const message = `the budget of ${of} ${name} is spent (${measure} ${used} of ${most}) before there is a plan`;
      throw planFailure("BUDGET_EXCEEDED", `${message}; ask again with more`);
    }
  }
  return left;
}
