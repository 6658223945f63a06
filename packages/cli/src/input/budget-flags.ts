import { type BudgetMeasure, budgetWants } from "@agent-reach/protocol";
import { InvalidArgumentError } from "commander";

/** Digits only: "1,500" is one and a half to some people, and "$5" may not be the mesh's currency. */
export function budgetAmount(measure: BudgetMeasure): (text: string) => number {
  return (text) => {
    const amount = /^(\d+\.?\d*|\.\d+)$/.test(text.trim()) ? Number(text) : Number.NaN;
    const wanted = budgetWants(measure, amount);
    if (wanted) throw new InvalidArgumentError(`give ${wanted}, with no unit or separator`);
    return amount;
  };
}
