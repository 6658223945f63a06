import { checkOptions, integer, type Rules, rule } from "./options.ts";

/** What a handler used of a model or another metered service. */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  /** In the one currency of the mesh. */
  cost: number;
}

export type UsageReport = { [Part in keyof Usage]?: Usage[Part] | undefined };

const tokens = integer(0, Number.MAX_SAFE_INTEGER);
const usageRules: Rules<UsageReport> = {
  inputTokens: tokens,
  outputTokens: tokens,
  cost: rule("a number that is 0 or more", (value) => Number.isFinite(value) && (value as number) >= 0),
};

export function addUsage(total: Usage | undefined, more: UsageReport): Usage {
  checkOptions("task.usage", more, usageRules);
  const sum = (part: keyof Usage): number =>
    Math.min((total?.[part] ?? 0) + (more[part] ?? 0), Number.MAX_SAFE_INTEGER);
  return { inputTokens: sum("inputTokens"), outputTokens: sum("outputTokens"), cost: sum("cost") };
}

export interface UsageMessage {
  inputTokens: bigint;
  outputTokens: bigint;
  cost: number;
}

export function usageMessage({ inputTokens, outputTokens, cost }: Usage): UsageMessage {
  return { inputTokens: BigInt(inputTokens), outputTokens: BigInt(outputTokens), cost };
}
