import type { Policy, StrategyName } from "@agent-reach/config/policies";
import { adaptive } from "./adaptive.ts";
import { expression } from "./expression.ts";
import { leastActive } from "./least-active.ts";
import { load } from "./load.ts";
import { lowestLatency } from "./lowest-latency.ts";
import { profile } from "./profile.ts";
import type { Strategy } from "./strategy.ts";

export const strategies: Record<StrategyName | "expression", Strategy> = {
  least_active: leastActive,
  lowest_latency: lowestLatency,
  load,
  profile,
  adaptive,
  expression,
};

export function strategyOf(policy: Policy | undefined): keyof typeof strategies {
  return typeof policy?.strategy === "object" ? "expression" : (policy?.strategy ?? "least_active");
}
