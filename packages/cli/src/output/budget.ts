import { budgetMeasures } from "@agent-reach/protocol";
import type { BudgetStatus, Usage } from "@agent-reach/sdk";

/** Sums of prices end in the noise of binary fractions, and a small one must not turn into an exponent. */
export function formatCost(cost: number): string {
  return cost.toLocaleString("en-US", {
    maximumFractionDigits: 9,
    maximumSignificantDigits: 12,
    roundingPriority: "lessPrecision",
    useGrouping: false,
  });
}

export function describeUsage({ inputTokens, outputTokens, cost }: Usage): string {
  return `${inputTokens} tokens in, ${outputTokens} out, cost ${formatCost(cost)}`;
}

/** Such as `120 of 500 tokens, cost 0.4 of 2`. */
export function describeBudget({ limit, spent }: BudgetStatus): string {
  const parts = budgetMeasures.flatMap((measure) => {
    const most = limit[measure];
    if (most === undefined) return [];
    const amounts = (spent ? [spent[measure], most] : [most])
      .map(measure === "cost" ? formatCost : String)
      .join(" of ");
    return measure === "cost" ? `cost ${amounts}` : `${amounts} ${measure}`;
  });
  return parts.join(", ");
}
