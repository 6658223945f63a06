import { ReachError } from "./errors.ts";
import type { Budget } from "./task-options.ts";

export const budgetMeasures = ["tokens", "cost", "tasks"] as const;
export type BudgetMeasure = (typeof budgetMeasures)[number];

/** Accounts count cost in billionths, so that sums of prices are exact. The greatest cost is then a safe integer. */
export const costUnits = 1e9;
export const budgetRanges: Readonly<Record<BudgetMeasure, { min: number; max: number }>> = {
  tokens: { min: 1, max: Number.MAX_SAFE_INTEGER },
  cost: { min: 1 / costUnits, max: 9_000_000 },
  tasks: { min: 1, max: Number.MAX_SAFE_INTEGER },
};

/** Undefined if the value will do as that part of a budget; otherwise what would. */
export function budgetWants(measure: BudgetMeasure, value: unknown): string | undefined {
  const { min, max } = budgetRanges[measure];
  const inRange = typeof value === "number" && value >= min && value <= max;
  if (measure === "cost") return inRange ? undefined : `a number from ${min.toFixed(9)} to ${max}`;
  return inRange && Number.isInteger(value) ? undefined : `a whole number from ${min} to ${max}`;
}

export interface BudgetMessage {
  tokens?: bigint | undefined;
  cost?: number | undefined;
  tasks?: bigint | undefined;
}

export function budgetMessage({ tokens, cost, tasks }: Budget): BudgetMessage {
  const whole = (count: number | undefined): bigint | undefined => (count === undefined ? undefined : BigInt(count));
  return { tokens: whole(tokens), cost, tasks: whole(tasks) };
}

export function budgetOf(message: BudgetMessage): Budget {
  const budget: Budget = {};
  for (const measure of budgetMeasures) if (message[measure] !== undefined) budget[measure] = Number(message[measure]);
  return budget;
}

/** Undefined for a budget that bounds nothing. */
export function checkedBudget(what: string, message: BudgetMessage | undefined): Budget | undefined {
  if (!message) return undefined;
  const budget = budgetOf(message);
  const given = budgetMeasures.filter((measure) => measure in budget);
  for (const measure of given) {
    const wanted = budgetWants(measure, budget[measure]);
    if (wanted) throw new ReachError("INVALID_ARGUMENT", `${what} has ${measure} ${message[measure]}; give ${wanted}`);
  }
  return given.length > 0 ? budget : undefined;
}
